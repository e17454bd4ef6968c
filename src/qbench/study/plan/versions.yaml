# Raise a number when the code gives another result for the same settings and data. Results of
# that step, estimator or calibrator are then computed again, and nothing else is.
# tests/release/test_versions.py fails if an output changes and its number does not. It does not
# cover `report` and `track`.
# Each score has its version in verdicts/catalog.yaml.
steps:
  preprocess: 1
  embed: 1
  pool: 2 # from the output of a model of transformers or timm to its features
  split: 1
  train: 1 # the encoder, the search and the fit
  ensemble: 1
  subgroups: 1
  evaluate: 6 # intervals, tests, comparisons and the choice of a model
  importance: 1
  learning_curve: 1
  shift: 1
  aggregate: 7
  report: 8 # the figures and tables too
  finalize: 2
  track: 6
# An estimator or calibrator that is not listed has version 1.
classes:
  CatBoost: 2
  ExactQMC: 3
  LightGBM: 2
