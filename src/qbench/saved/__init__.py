"""Models that are fitted on all rows and kept, to predict new rows."""
