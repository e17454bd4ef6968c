"""From any table file to typed columns. Imports run one way: dates, table, formats, values."""
