"""Installs an environment into a plain folder, for hosts that allow neither containers nor a sandbox."""
