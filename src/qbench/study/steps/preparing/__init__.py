"""The steps from a data set's files to its splits."""
