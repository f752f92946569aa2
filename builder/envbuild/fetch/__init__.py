"""Gets locked files from mirrors and indexes into the download cache."""
