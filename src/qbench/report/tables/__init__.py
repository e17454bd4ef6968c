"""The report's tables: their cells, and their files."""
