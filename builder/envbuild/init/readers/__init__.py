"""One reader for each kind of manifest that projects come with. None runs the project's code."""
