"""Score test predictions with their uncertainty: as a whole, in subgroups, and under shift."""
