"""`envbuild init`: from a project's own manifests and code to its envbuild.yaml."""
