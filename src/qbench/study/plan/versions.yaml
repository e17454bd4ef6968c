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
  evaluate: 5 # intervals, tests, comparisons and the choice of a model
  importance: 1
  shift: 1
  aggregate: 5
  report: 5 # the figures and tables too
  finalize: 2
  track: 4
classes:
  QMC: 1
  QMCD: 1
  QMCSGD: 1
  KQM: 1
  DMKDC: 1
  ExactQMC: 1 # its argument `version` is in the key too
  SVM: 1
  DecisionTree: 1
  C45: 1
  RandomForest: 1
  MLP: 1
  CatBoost: 2
  LightGBM: 2
  ExistingScore: 1
  LeNet5: 1
  LeNet5QMDM: 1
  ImageNetwork: 1
  Temperature: 1
  Platt: 1
  Isotonic: 1
  HistogramBinning: 1
  Beta: 1
  Dirichlet: 1
