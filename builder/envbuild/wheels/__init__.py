"""Builds the wheels of source-only packages."""
