# The default study. Another study is a file that overrides some of these keys:
#   snakemake --cores all --configfile studies/smoke.yaml
# docs/studies.md describes the entries that `datasets` and `models` take.

name: default # results/<name>/ and the MLflow experiment
seed: 0 # of all splits and models
offline: false # true: download nothing, and skip what is not on this machine

# Built-in names, or entries.
datasets: [adult, breast, heart, dermatology, glass, digits, cifar10]

models: # built-in names, or entries
  [qmc, qmc_d, qmc_sgd, kqm, exact_qmc, lr, nb, svm_linear, svm_rbf, dt, rf, boosting, knn,
   mlp1, mlp2, lenet5, lenet5_qmdm, ensemble]

# Each is fitted on the inner held-out predictions of every model, so adding one retrains nothing.
calibrators: [temperature, isotonic] # also platt, histogram_binning, beta, dirichlet

protocol:
  outer_folds: 5 # every row is a test row once
  inner_folds: 3 # of the training rows, for the search
  repeats: 1 # each with new splits and seeds
  holdout_above: 10000 # larger tables, and all images, get one split in place of folds
  by_rarest_class: true # a table with a rare class counts as smaller (docs/studies.md)
  test_size: 0.2 # of all rows, in a holdout
  validation_size: 0.15 # of the rows that are not test rows, in a holdout
  stratify: true # or false, or per_class: split each class on its own
  split_seed: null # a number fixes the split, for all repeats
  validation_seed: null # the same for the inner split alone
  max_train_rows: null # subsample the training rows of every model

search:
  trials: null # 10, or in a race a model's `start` settings and one more
  sampler: race # from each model's `start` settings, dropping losers early; or tpe, random, grid
  objective: log_loss # or brier, accuracy
  max_rows: 4000 # a trial trains on at most so many rows, and is scored on at most so many

encoding:
  levels: training # or dataset: an indicator also for the levels that a fold's training rows lack
  binary: one_column # or two_columns, for a category with two levels
  fit_on_validation: true # false: a holdout's refit keeps the scaling of the training part
  dtype: float64 # or float32
  categories: one_hot # or codes, for a model that splits on categories itself
  missing_numbers: flag # the median, and a column that marks it; or median alone; or keep, as NaN
  form: auto # or array; named, a frame of the encoded columns; raw, your own frame (docs/python.md)

metrics:
  n_bins: 15 # of the binned calibration errors
  ece_closed: right # or left: the end that a uniform bin of ECE and MCE includes
  log_loss_clip: null # a number cuts probabilities to [clip, 1 - clip], in place of the floor 2^-52
  n_resamples: 999 # of the labels, for noise floors and tests of calibration
  primary: brier # or log_loss, auc, net_benefit: the score that the verdict rests on
  # `extra` lists metrics of your own (docs/studies.md)

reference: null # a CSV of values to compare the results with (docs/results.md)
# figure_formats: [pdf, png] # also write the figures in these formats, besides SVG
# time_limit: 10m # the best study that fits in this time (docs/studies.md)
# against: tabarena # or suite: place the models among known scores (docs/studies.md)
