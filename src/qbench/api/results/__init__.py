"""The results of a study or of a comparison, as Python objects."""
