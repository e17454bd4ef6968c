"""Verdicts in words, with one module for each medium. Nothing here decides anything."""
