"""The host's side of the probe: its configuration, starting it, and reading its report."""
