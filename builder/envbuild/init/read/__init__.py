"""The first stage: reads a project's code and each kind of dependency file. No project code is run."""
