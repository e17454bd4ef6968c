# The built-in scores. A new one needs only its function and its entry here: it then has a column
# in metrics.csv, in the report's table of scores and in MLflow.
# An entry is like those that a study lists under `metrics.extra`, with a `meaning` for the report.
# There, a name in braces is a key of the study's `metrics`.
# Raise an entry's `version` when its value changes: studies are then scored again.
# Add new entries at the end. The order is part of the keys of the runs in MLflow.
accuracy:
  title: Accuracy
  function: qbench.verdicts.scoring.row_correct
  better: higher
  interval: share
  meaning: The share of rows whose most probable class is the true one.
brier:
  title: Brier
  function: qbench.metrics.proper.row_brier
  interval: mean
  meaning: >-
    The squared error of the probabilities, summed over classes: from 0 to 2. Lower is better. The
    best probabilities are those with the lowest Brier score.
log_loss:
  title: Log-loss
  function: qbench.metrics.proper.row_log_loss
  settings: {clip: log_loss_clip}
  interval: mean
  meaning: >-
    Minus the logarithm of the true class's probability, which is {log_loss_clip}. Lower is better.
n_floored: {function: qbench.verdicts.scoring.count_floored, settings: {clip: log_loss_clip}}
ece:
  title: ECE
  function: qbench.metrics.ece
  settings: &bins {n_bins: n_bins, closed: ece_closed}
  meaning: >-
    Expected calibration error: the mean gap between the confidence in the predicted class and how
    often it is right, over {n_bins} bins of equal width, closed on the {ece_closed}.
ece_equal_mass:
  title: ECE, equal mass
  function: qbench.metrics.ece
  params: {binning: equal_mass}
  settings: {n_bins: n_bins}
  meaning: The ECE over bins that hold equally many rows.
ece_adaptive:
  title: ECE, adaptive
  function: qbench.metrics.ece
  params: {binning: adaptive}
  meaning: The ECE over bins that are split until none holds a tenth of the rows.
classwise_ece:
  title: Class-wise ECE
  function: qbench.metrics.classwise_ece
  settings: {n_bins: n_bins}
  meaning: The ECE of each class's own probability, averaged over classes.
mce:
  title: MCE
  function: qbench.metrics.mce
  settings: *bins
  meaning: The maximum calibration error, which is the largest gap of any bin.
mce_count:
  {title: Rows in MCE's bin, function: qbench.verdicts.scoring.count_in_worst_bin, settings: *bins}
precision:
  title: Precision
  function: qbench.metrics.precision
  <<: &per_class {better: higher, per_class: true, params: {average: null}}
  meaning: Of the rows predicted as a class, the share that are in it.
recall:
  title: Recall
  function: qbench.metrics.recall
  <<: *per_class
  meaning: Of the rows in a class, the share predicted as it. It is also called sensitivity.
specificity:
  title: Specificity
  function: qbench.metrics.specificity
  <<: *per_class
  meaning: >-
    Of the rows outside a class, the share not predicted as it. On two classes, mean recall and mean
    specificity are always equal.
f1:
  title: F1
  function: qbench.metrics.f1_score
  <<: *per_class
  meaning: The harmonic mean of precision and recall.
auc:
  title: AUC
  function: qbench.metrics.auc
  <<: *per_class
  meaning: >-
    The area under the ROC curve: how often a row of the class gets a higher probability for it
    than another row does. Chance gives 0.5.

# These have no function of their own. They come from the redrawn labels (assessment.py), or from
# the training.
smooth_ece: {title: Smooth ECE, meaning: An ECE that uses no bins.}
debiased_ce:
  title: Debiased error
  meaning: The root mean squared gap of the bins, minus what chance adds.
skce:
  title: SKCE
  meaning: >-
    The squared kernel calibration error of the whole probability vector, which chance can make
    negative.
confidence_gap: {title: Confidence minus accuracy}
brier_miscalibration:
  title: Miscalibration part
  meaning: >-
    The Brier score is this, minus the discrimination part, plus a part that is the same for all
    models.
brier_discrimination: {title: Discrimination part, better: higher}
brier_uncertainty: {title: Uncertainty part}
accuracy_train: {title: Training accuracy, better: higher}
accuracy_validation:
  title: Validation accuracy
  better: higher
  meaning: The accuracy on the held-out training rows that the search chose by, so it is optimistic.
accuracy_validation_refit: {title: Validation accuracy after the refit, better: higher}
