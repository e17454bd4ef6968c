# The built-in scores. Each is an entry like those that a study lists under `metrics.extra`
# (docs/metrics.md). Raise an entry's `version` when its value changes: studies are then scored again.
# Add new entries at the end. The order is part of the keys of the runs in MLflow.
accuracy:
  {title: Accuracy, function: qbench.verdicts.scoring.row_correct, better: higher, interval: share}
brier: {title: Brier, function: qbench.metrics.proper.row_brier, interval: mean}
log_loss:
  title: Log-loss
  function: qbench.metrics.proper.row_log_loss
  settings: {clip: log_loss_clip}
  interval: mean
n_floored: {function: qbench.verdicts.scoring.count_floored, settings: {clip: log_loss_clip}}
ece:
  title: ECE
  function: qbench.metrics.ece
  settings: &bins {n_bins: n_bins, closed: ece_closed}
ece_equal_mass:
  title: ECE, equal mass
  function: qbench.metrics.ece
  params: {binning: equal_mass}
  settings: {n_bins: n_bins}
ece_adaptive: {title: "ECE, adaptive", function: qbench.metrics.ece, params: {binning: adaptive}}
classwise_ece:
  {title: Class-wise ECE, function: qbench.metrics.classwise_ece, settings: {n_bins: n_bins}}
mce: {title: MCE, function: qbench.metrics.mce, settings: *bins}
mce_count:
  {title: Rows in MCE's bin, function: qbench.verdicts.scoring.count_in_worst_bin, settings: *bins}
precision:
  title: Precision
  function: qbench.metrics.precision
  <<: &per_class {better: higher, per_class: true, params: {average: null}}
recall: {title: Recall, function: qbench.metrics.recall, <<: *per_class}
specificity: {title: Specificity, function: qbench.metrics.specificity, <<: *per_class}
f1: {title: F1, function: qbench.metrics.f1_score, <<: *per_class}
auc: {title: AUC, function: qbench.metrics.auc, <<: *per_class}

# These have no function of their own. They come from the redrawn labels (assessment.py), or from
# the training.
smooth_ece: {title: Smooth ECE}
debiased_ce: {title: Debiased error}
skce: {title: SKCE}
confidence_gap: {title: Confidence minus accuracy}
brier_miscalibration: {title: Miscalibration part}
brier_discrimination: {title: Discrimination part, better: higher}
brier_uncertainty: {title: Uncertainty part}
accuracy_train: {title: Training accuracy, better: higher}
accuracy_validation: {title: Validation accuracy, better: higher}
accuracy_validation_refit: {title: Validation accuracy after the refit, better: higher}
