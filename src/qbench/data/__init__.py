"""Data sets: the catalog, finding and downloading their files, reading and encoding them."""
