"""One module for each rule: settings and paths in, files out."""
