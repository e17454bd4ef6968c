"""The calibration errors, and their distribution for a calibrated model."""
