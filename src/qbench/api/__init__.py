"""Run a study and use its results, with no knowledge of the command line."""
