"""What any part may use: errors, files, progress, extras, the base of settings, users' code."""
