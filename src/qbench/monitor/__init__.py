"""Compare new rows with those that a model was made on. Only `new_data` and `checks` read files."""
