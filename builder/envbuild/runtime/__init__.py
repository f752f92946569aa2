"""Container runtimes: Docker, Podman and Apptainer."""
