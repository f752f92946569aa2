"""From a lock to an image: its layers, its configuration and its Dockerfile."""
