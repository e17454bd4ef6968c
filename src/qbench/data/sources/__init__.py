"""The catalog of data sets, and their downloads."""
