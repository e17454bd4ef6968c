# Every table model on 24 tables. docs/findings.md reports it, and gives its cost.
name: suite
seed: 0
offline: false

datasets:
  # ExactQMC was developed on these twelve,
  [adult, breast, heart, dermatology, glass, sonar, ionosphere, vehicle, german, yeast, spambase,
   pendigits,
  # and frozen before it met these.
   credit_approval, car, segment, optdigits, satimage, wine_quality, mushroom, coil2000, magic,
   letter, bank, shuttle]

models:
  [exact_qmc, qmc, qmc_d, qmc_sgd, kqm, dmkdc, lr, nb, svm_linear, svm_rbf, svm_poly, dt, c45, rf,
   boosting, knn, mlp1, mlp2]

calibrators: [temperature, isotonic]

protocol:
  outer_folds: 5
  inner_folds: 3
  repeats: 1
  holdout_above: 1000
  test_size: 0.2
  validation_size: 0.15
  stratify: true
  split_seed: null
  validation_seed: null
  max_train_rows: null

search: {trials: 10, sampler: tpe, objective: log_loss, max_rows: 4000}
encoding:
  {levels: training, binary: one_column, fit_on_validation: true, dtype: float64, categories: one_hot}
metrics: {n_bins: 15, ece_closed: right, log_loss_clip: null, n_resamples: 999}
reference: null
