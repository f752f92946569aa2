"""envbuild's way into an environment with no engine and no root: unpacked trees, mounted by bubblewrap."""
