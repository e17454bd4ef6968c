"""The subcommands: their arguments and their help."""
