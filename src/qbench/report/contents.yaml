# The figures and tables of each data set. The templates place them on the page.

# `draw` is a function in report/figures. It returns None if the data set lacks what it `needs`.
# An audit has no figures of `training`.
figures:
  intervals: {draw: recalibration.scores_before_and_after}
  reliability: {draw: reliability.reliability}
  recalibrated: {draw: recalibration.reliability_before_and_after, needs: a calibrator}
  corp: {draw: reliability.corp}
  simplex: {draw: simplex.simplex, needs: exactly three classes}
  classwise_reliability: {draw: reliability.classwise_reliability}
  ece_accuracy: {draw: comparisons.ece_against_accuracy, needs: two models}
  confusion: {draw: comparisons.confusion_matrices}
  time: {draw: comparisons.brier_against_time, training: true}
  learning_curves:
    {draw: histories.learning_curves, training: true, needs: a model that trains in epochs}
  search: {draw: histories.search_histories, training: true, needs: a model with a search}

# The columns are named as in metrics.csv, and have the fields of `Column` in tables.py.
# A score that no table lists joins `scores`.
tables:
  scores:
    caption: Test scores, with [95% intervals] and the ECE's (noise floor).
    columns:
      brier: {interval: true}
      against_best: {heading: Against the best, is_text: true, optional: true}
      brier_over_best_at_most: {heading: At most worse by, optional: true}
      log_loss: {interval: true}
      accuracy: {interval: true}
      ece: {floor: true, interval: true}
      miscalibration: {heading: Miscalibration, is_text: true}
  calibration:
    caption: >-
      Calibration errors, with their (noise floors) and [95% intervals]. The debiased error and
      SKCE need no floor: chance does not raise their squared forms.
    columns:
      ece: {floor: true}
      ece_adaptive: {floor: true}
      ece_equal_mass: {floor: true}
      classwise_ece: {floor: true, interval: true}
      mce: {floor: true}
      smooth_ece: {floor: true}
      mce_count: {form: .0f}
      debiased_ce: {}
      skce: {form: .5f}
  tests:
    caption: >-
      The tests behind the verdict, and the parts of the Brier score. Adjusted p-values allow for
      the number of tests; the [95% intervals] do not.
    columns:
      ece_pvalue: {heading: "p, confidence"}
      classwise_ece_pvalue: {heading: "p, class-wise"}
      skce_pvalue: {heading: "p, whole vector"}
      miscalibration_pvalue: {heading: "Adjusted p, all three"}
      brier_over_best: {heading: Brier above the best, form: +.4f, interval: true}
      brier_over_best_pvalue: {heading: Its adjusted p}
      rows_to_settle: {heading: Test rows to show it, form: ",.0f", optional: true}
      brier_miscalibration: {}
      brier_discrimination: {}
  discrimination:
    caption: How well the classes are separated.
    columns:
      accuracy: {}
      precision: {optional: true}
      recall: {optional: true}
      specificity: {optional: true}
      f1: {optional: true}
      auc: {optional: true}
      accuracy_validation: {optional: true}
      accuracy_train: {optional: true}
      search_seconds: {heading: "Search, s", form: .2f, optional: true}
      fit_seconds: {heading: "One fit, s", form: .2f, optional: true}
  recalibration:
    caption: >-
      Before and after recalibration, with [95% intervals] and the ECE's (noise floor). The effect
      follows the adjusted p-value.
    columns:
      calibrator: {heading: Calibrator, is_text: true}
      brier: {}
      brier_change: {heading: Change in Brier, form: +.4f, interval: true}
      brier_change_pvalue: {heading: Its adjusted p}
      effect: {heading: Effect, is_text: true}
      log_loss: {}
      ece: {floor: true}
      miscalibration: {heading: Miscalibration, is_text: true}
