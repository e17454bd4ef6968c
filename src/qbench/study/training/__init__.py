"""Draw folds, fit one setting, and propose the next."""
