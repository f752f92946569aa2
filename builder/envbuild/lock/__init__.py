"""Pins every package of an environment by hash."""
