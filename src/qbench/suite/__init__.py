"""The suite of tables, the stored scores of the built-in models, and new models beside them."""
