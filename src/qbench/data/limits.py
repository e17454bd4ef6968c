"""The largest data set that qbench accepts. docs/data.md states these numbers."""

MAX_CLASSES = 1_000
MAX_INDICATORS = 100
# For a model that takes codes and states no `max_levels`. scikit-learn's boosting takes no more.
MAX_CODES = 255
# 0.8 GB as float64. A fit holds this, a copy, and whatever the model makes of it.
MAX_ENCODED_CELLS = 100_000_000
