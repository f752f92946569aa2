"""The records that pass between stages: an environment, its lock, and the paths in its image."""
