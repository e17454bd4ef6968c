"""ExactQMC and its parts. docs/models.md has the formulas."""
