"""Maps from probabilities to better probabilities."""
