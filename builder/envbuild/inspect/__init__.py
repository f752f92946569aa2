"""What an image holds, read from its layers. Nothing from the image is run."""
