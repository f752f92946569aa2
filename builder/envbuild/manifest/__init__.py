"""envbuild.yaml: its keys, the environment that it describes, and the files that it copies."""
