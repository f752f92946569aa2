"""OCI images on this machine: the records of the specification, the store, and layout folders."""
