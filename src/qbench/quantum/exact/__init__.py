"""ExactQMC and its parts. docs/exact-qmc.md has the formulas."""
