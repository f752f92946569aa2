"""What every other folder uses: errors, findings, files, HTTP, subprocesses, threads and the terminal."""
