"""Jobs read files. So the frames and estimators of a Python call are stored for them."""
