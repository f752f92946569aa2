"""What every other folder uses: errors, findings, files, HTTP, threads and the terminal."""
