"""One module for each subcommand: its arguments and its help."""
