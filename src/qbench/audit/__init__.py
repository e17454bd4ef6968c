"""Verdicts on probabilities that another tool made."""
