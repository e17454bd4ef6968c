"""From the held-out predictions of several models to scores, tests and plain sentences."""
