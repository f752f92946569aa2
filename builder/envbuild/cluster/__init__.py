"""Cluster schedulers. Each is one module with a class that does what `base.Scheduler` lists."""
