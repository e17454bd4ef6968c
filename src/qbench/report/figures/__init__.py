"""The figures, and the look that they share."""
