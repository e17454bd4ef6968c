"""Numbers, categories and missing values, as people write them."""
