"""What is known about an image: validation results, its SBOM and lock, and the status page."""
