"""Benchmark the calibration of density-matrix classifiers beside classical ones."""
