"""Images as data sets."""
