# A qbench study. It runs as it is: give this file to `qbench run`.
# `qbench list` shows the built-in names. Paths start from this file's folder.

name: mine # results/<name>/ and the MLflow experiment
seed: 0

# A data set's entry can have these options of `qbench run`:
# KEYS
datasets:
  - heart
  # - name: churn
  #   path: churn.csv # or Excel, Parquet, SPSS, Stata, SAS; or images, as an .npz or a folder per class
  #   target: Churn # the column of classes
  #   drop: [closing_date] # columns to leave out
  #   keep: [postcode] # columns that qbench would drop
  #   categorical: [region] # numbers that are codes
  #   group: household # rows that must stay in one fold; by default, identifiers and copies
  #   reading: {separator: ";", decimal: ","} # only if the file is ambiguous
  #   importance: true # measure each column's permutation importance
  #   learning_curve: true # would more data help?
  #   centres: branch # test on each value in turn, and develop on the others
  #   subgroups: [plan] # score the rows of each value apart
  #   positive: "yes" # the event: of two classes, the one that a positive decision stands for
  #   costs: "1:5" # of a false positive and a false negative

models:
  - kqm
  - lr
  - {name: rf, params: {n_estimators: 50}} # a built-in model with another setting
  - ensemble # a weighted mean of the others, which trains nothing
  # - name: extra_trees # any scikit-learn classifier with predict_proba
  #   estimator: sklearn.ensemble.ExtraTreesClassifier # or from your own file: mine.py:MyClassifier
  #   params: {n_estimators: 100} # fixed arguments
  #   space: # searched arguments
  #     min_samples_leaf: {int: [1, 20], log: true}
  #     max_features: {float: [0.1, 1]}
  #     criterion: {choice: [gini, entropy]}

# Each is tried on every model. Also: platt, histogram_binning, beta, dirichlet.
calibrators: [temperature, isotonic]

protocol:
  outer_folds: 5 # every row is a test row once
  inner_folds: 3 # of the training rows, for the search
  repeats: 1 # with new splits; more make the scores less dependent on luck
  holdout_above: 10000 # larger tables get one split in place of folds, which is much quicker
  max_train_rows: null # a number subsamples the training rows of every model

search:
  trials: null # 4 for most built-in models, which start from good settings, and else 10
  sampler: race # or tpe, random, grid
  objective: log_loss # or brier, accuracy
  max_rows: 4000 # a trial trains on at most so many rows

metrics:
  n_bins: 15
