"""From any table file to typed columns. Nothing here knows of classifiers."""
