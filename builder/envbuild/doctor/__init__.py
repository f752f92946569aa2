"""Checks a host from the card up, and a Python environment on it. It changes nothing."""
