"""`envbuild init`: from a project's dependency files and code to its envbuild.yaml.

command.py runs the stages: read/, choose*.py, check_*.py, write.py. They pass a `Draft` along.
"""
