"""Settings and catalogs."""
