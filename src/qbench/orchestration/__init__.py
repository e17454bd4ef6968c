"""What the Snakefile and its scripts call. Importing it loads nothing heavy."""
