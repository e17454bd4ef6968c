"""From a table to a data set: the target, identifiers, leaks and new rows."""
