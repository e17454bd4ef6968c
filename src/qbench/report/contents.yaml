# What the report shows of each data set. A section shows its tables, and then its figures.
sections:
  scores: Scores
  sweep: Sweeps
  calibration: Calibration
  recalibration: Recalibration
  risk: Risk
  decisions: Decisions
  sets: Prediction sets
  subgroups: Subgroups
  periods: Periods
  centres: Centres
  importance: Importance
  more_data: More data
  shift: Shift
  classes: Classes
  choice: Choice
  training: Training
figures_first: [risk, decisions, subgroups, periods, centres, importance, more_data, shift] # the exceptions

# `draw` is a function in report/figures. It returns None if the data set lacks what it `needs`.
# An audit has no figures of `training`.
figures:
  leaderboard: {draw: comparisons.leaderboard} # the page has it as a table, with links
  intervals:
    draw: comparisons.intervals
    section: scores
    caption: >-
      An ECE near its noise floor is what chance alone gives. Models are compared on the same rows,
      so two can be shown to differ though their intervals overlap.
  ece_accuracy:
    draw: comparisons.ece_against_accuracy
    needs: two models
    section: scores
    caption: >-
      The lower right is best. A model can have a low ECE and still say little, so read the two
      together.
  sweep:
    draw: sweeps.sweep
    needs: a model with a sweep
    section: sweep
    caption: >-
      The variants without a calibrator. Values that span decades are on a log scale, with 0 first.
      The variants are compared on the same rows, so two can differ though their intervals overlap.
  reliability:
    draw: reliability.reliability
    section: calibration
    caption: &reliability >-
      Confidence is the probability of the predicted class. A calibrated model follows the dashed
      line, and about 19 marks in 20 stay in the grey. Below the line it is overconfident, above it
      underconfident.
  classwise_reliability:
    draw: reliability.classwise_reliability
    section: calibration
    caption: >-
      Each class against the rest, with the 95% range of a calibrated model in grey. Larger marks
      are bins with more rows.
  corp:
    draw: reliability.corp
    section: calibration
    caption: >-
      A CORP diagram is the increasing curve that fits the outcomes best. The grey range holds for
      each point by itself, so a calibrated model's curve may leave it here and there.
  simplex:
    draw: simplex.simplex
    needs: exactly three classes
    section: calibration
    caption: >-
      A calibrated model has short arrows. Arrows that point inwards mean overconfidence. Faint ones
      rest on few rows.
  recalibrated:
    draw: reliability.recalibrated
    needs: a calibrator
    section: recalibration
    caption: &recalibrated >-
      Each calibrator was fitted on held-out training rows, and is scored on the test rows. Larger
      marks are bins with more rows. The Brier score decides whether it helps: a calibrator can lower
      the ECE and still blur the classes.
  risk:
    draw: risk.risk
    needs: two classes
    section: risk
    caption: &risk >-
      A calibrated model follows the dashed line. Above it, the risks are too low. The curve is a
      local linear fit, with a 95% band that holds for each point by itself. The bars show how the
      risks are spread among the events and among the other rows, each on its own scale.
  decision_curve:
    draw: risk.decision_curve
    needs: two classes
    section: decisions
    caption: >-
      The model to use, any baseline, and the leaders. Higher is better. A model is of use at a
      threshold only where it lies above both flagging all rows and flagging none.
  subgroups:
    draw: breakdown.subgroups
    needs: --subgroups
    section: subgroups
    caption: &subgroups >-
      With the number of test rows, and 95% intervals. An open mark has too few rows for an interval.
      The Brier score also depends on how common the classes are, so a higher one need not mean a
      worse model.
  periods: {draw: breakdown.periods, needs: --time, section: periods, caption: *subgroups}
  centres:
    draw: breakdown.centres
    needs: --centres
    section: centres
    caption: >-
      With the number of rows, and 95% intervals, cut off where they run far out. A triangle lies
      further out. An open mark has too few rows or events to count towards the mean. The diamond is
      the random-effects mean with its interval. The bar is the range that holds the true score of
      about 19 in 20 new centres.
  learning_curve:
    draw: breakdown.learning_curve
    needs: --learning-curve
    section: more_data
    caption: >-
      Left: each line is the 95% interval of the gap to all training rows, which are the dashed line.
      The model keeps the settings that were tuned on all of them, and has no calibrator. Right: what
      a test row gets from a model of half the rows. Narrow bands mean stable predictions.
  importance:
    draw: breakdown.importance
    needs: --importance
    section: importance
    caption: >-
      With 95% intervals. This shows what the model uses, and not what causes the outcome. Columns
      that carry the same information can stand in for each other, and then all look unimportant.
  shift:
    draw: shift.shift
    needs: --shift
    section: shift
    caption: >-
      The models without a calibrator. A model that stays calibrated gets less confident as it gets
      less accurate, so its ECE stays near the grey, which is the models' mean noise floor. The table
      has the intervals.
  shift_recalibrated:
    draw: shift.recalibrated
    needs: --shift and a calibrator
    section: shift
    caption: The same with the study's first calibrator, which was fitted on clean rows.
  confusion:
    draw: comparisons.confusion_matrices
    section: classes
    caption: >-
      Counts of test rows, without a calibrator. Each row is given its most probable class: of two
      classes, that is a threshold of 0.5. Any sampling weights are scaled to a mean of 1.
  time:
    draw: comparisons.brier_against_time
    section: training
    caption: >-
      The lower left is best. Times are wall time for one outer fold, and vary with the machine's
      load.
  learning_curves:
    draw: histories.learning_curves
    needs: a model that trains in epochs
    section: training
    caption: >-
      The final models that train in epochs (passes over the training rows), with one line per outer
      fold. Validation curves use the whole validation set.
  search:
    draw: histories.search_histories
    needs: a model with a search
    section: training
    caption: &search >-
      Each mark is one trial of a setting, scored on held-out training rows. Test rows play no part
      in a search.

# Each finished model has these in its own view. `draw` also gets the model.
model_figures:
  reliability: {draw: reliability.model_reliability, section: calibration, caption: *reliability}
  classes:
    draw: reliability.class_reliability
    section: calibration
    caption: >-
      One class against the rest: the class that the model is biased on, or else has the largest
      error on. Below the dashed line it gets too much probability, above it too little. The cross
      is the mean of all rows, so it shows a bias.
  risk: {draw: risk.model_risk, section: calibration, caption: *risk}
  recalibrated: {draw: reliability.model_recalibrated, section: calibration, caption: *recalibrated}
  search: {draw: histories.model_search, section: training, caption: *search}

# The columns have the fields of `Column` in tables/layout.py. Most are named as in metrics.csv.
# With `by_primary`, a primary score other than the Brier score comes first.
# `rows` says what a row is (see `dataset_tables`). A table without it comes from tables/study.py.
# With `featured`, its section shows the chosen model and the baseline, and each model's view the
# rest. A score that no table lists joins `scores`. A table has no files unless some data set's plan
# has the field `asked_by`. If a data set lacks what the table `needs`, its files say so.
tables:
  leaderboard:
    caption: >-
      The models without a calibrator, by {primary.noun} ({primary.better} is better), with its
      [95% interval] and the ECE's (noise floor).
    rows: model
    by_primary: true
    columns:
      brier: {interval: true}
      against_best: &against_best {heading: Against the best, is_text: true, optional: true}
      ece: {floor: true}
      miscalibration: &miscalibration {heading: Miscalibration, is_text: true}
      training_seconds: {heading: "Training, s", form: ",.2f", optional: true}
  scores:
    caption: Test scores, with [95% intervals] and the ECE's (noise floor).
    section: scores
    rows: model
    by_primary: true
    columns:
      brier: {interval: true}
      against_best: {<<: *against_best, in_latex: false} # the leaderboard has the words
      brier_over_best_at_most: {heading: Behind the best by at most, form: bound, optional: true}
      log_loss: {interval: true}
      accuracy: {interval: true}
      ece: {floor: true, interval: true}
      miscalibration: {<<: *miscalibration, in_latex: false}
  differences:
    caption: >-
      Each model minus {other}, on the same rows and without calibrators. Above 0 is better for the
      AUROC and the net benefit, and worse for the others. Adjusted p-values allow for the number of
      models; the [95% intervals] do not. The verdict rests on the {primary.noun} alone.
    section: scores
    rows: compared
    needs: two models
    columns:
      brier_difference: {heading: Brier difference, form: +.4f, interval: true}
      brier_difference_pvalue: &its_p {heading: Its adjusted p, form: p, optional: true}
      log_loss_difference: {heading: Log-loss difference, form: +.3f, interval: true}
      log_loss_difference_pvalue: *its_p
      auc_difference: {heading: AUROC difference, form: +.3f, interval: true, optional: true}
      auc_difference_pvalue: *its_p
      net_benefit_difference:
        heading: Net benefit difference at {threshold:.3g}
        form: +.4f
        interval: true
        optional: true
      net_benefit_difference_pvalue: *its_p
  calibration:
    caption: >-
      Calibration errors, with their (noise floors) and [95% intervals]. The debiased error and
      SKCE need no floor: chance does not raise their squared forms.
    section: calibration
    rows: model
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
  spread:
    caption: >-
      The mean ± the standard deviation over the repeats. It shows how much the seed matters, and is
      no interval: all repeats use the same rows.
    section: scores
    rows: repeated
    asked_by: has_repeats
    needs: several repeats
    columns:
      repeats: {heading: Repeats, form: d}
      brier: {spread: true, form: .4f}
      log_loss: {spread: true}
      ece: {spread: true}
      accuracy: {spread: true}
      auc: {spread: true, optional: true}
  tests:
    caption: >-
      The tests behind the verdict, and the parts of the Brier score. Adjusted p-values allow for
      the number of tests; the [95% intervals] do not.
    section: scores
    rows: model
    by_primary: true
    columns:
      ece_pvalue: {heading: "p, confidence", form: p}
      classwise_ece_pvalue: {heading: "p, class-wise", form: p}
      skce_pvalue: {heading: "p, whole vector", form: p}
      calibration_slope_pvalue: {heading: "p, slope", form: p, optional: true}
      miscalibration_pvalue: {heading: "Adjusted p, together", form: p}
      brier_over_best: {heading: Brier above the best, form: +.4f, interval: true}
      brier_over_best_pvalue: {heading: Its adjusted p, form: p}
      rows_to_settle: {heading: Test rows to show it, form: ",.0f", optional: true}
      brier_miscalibration: {}
      brier_discrimination: {}
  discrimination:
    caption: How well the classes are separated. A mean is over the classes, each against the rest.
    section: classes
    rows: model
    columns:
      accuracy: {}
      precision_positive: {heading: "Precision for “{positive_class}”", optional: true}
      recall_positive: {heading: "Recall for “{positive_class}”", optional: true}
      specificity_positive: {heading: "Specificity for “{positive_class}”", optional: true}
      f1_positive: {heading: "F1 for “{positive_class}”", optional: true}
      precision: {heading: Mean precision, optional: true}
      recall: {heading: Mean recall, optional: true}
      specificity: {heading: Mean specificity, optional: true}
      f1: {heading: Mean F1, optional: true}
      auc: {heading: Mean AUC, optional: true}
      accuracy_validation: {optional: true}
      accuracy_train: {optional: true}
  times: # a model's own costs join it
    caption: Wall time, and any costs that a model reports itself, as means over the outer folds.
    section: training
    rows: timed
    columns:
      search_seconds: {heading: "Search in all folds, s", form: .2f}
      fit_seconds: {heading: "One fit, s", form: .2f}
      predict_seconds: {heading: "Predicting one fold, s"}
  classes: # in each model's view
    caption: Each class against the rest, on the test rows.
    rows: class
    columns:
      class: {heading: Class, is_name: true}
      share: {heading: Share of rows}
      mean_probability: {heading: Mean probability}
      precision: {}
      recall: {}
      specificity: {}
      f1: {}
      auc: {}
  recalibration:
    caption: >-
      Before and after recalibration, with [95% intervals] and the ECE's (noise floor). The effect
      follows the adjusted p-value.
    section: recalibration
    rows: calibrator
    asked_by: calibrators
    columns:
      calibrator: {heading: Calibrator, is_name: true}
      brier: {}
      brier_change: {heading: Change in Brier, form: +.4f, interval: true}
      brier_change_pvalue: {heading: Its adjusted p, form: p}
      effect: {heading: Effect, is_text: true}
      log_loss: {}
      ece: {floor: true}
      miscalibration: {<<: *miscalibration, in_latex: false}
  risk:
    caption: >-
      The probability of the event, with [95% intervals]. Each model has its chosen calibrator,
      if any. A calibrated model has a slope of 1, an intercept of 0 and an O:E of 1. Each interval
      can miss these by chance. The verdict allows for the number of models and scores, so it needs
      more evidence.
    section: risk
    rows: risk
    needs: two classes
    columns:
      calibrator: &used {heading: Calibrator, is_text: true, optional: true}
      auc_positive: {heading: AUROC, interval: true}
      calibration_slope: &slope {heading: Slope, form: .2f, interval: true}
      calibration_intercept: {heading: Intercept, form: .2f, interval: true}
      oe_ratio: &oe {heading: "O:E", form: .2f, interval: true}
      no_slope: {heading: "No slope, since", is_text: true, optional: true}
  decisions:
    caption: >-
      The decisions that the costs lead to, on the test rows, with [95% intervals]. They follow from
      the costs and the probabilities alone.
    section: decisions
    rows: decision
    asked_by: costs
    needs: --costs
    columns:
      calibrator: *used
      threshold: {heading: Threshold, form: .3g, optional: true}
      cost_per_row: {heading: Cost per row, form: amount, interval: true}
      cost_without_model: {heading: Without a model, form: amount}
      sensitivity_at_threshold: {heading: Sensitivity, interval: true, optional: true}
      specificity_at_threshold: {heading: Specificity, interval: true, optional: true}
      ppv: {heading: PPV, interval: true, optional: true}
      npv: {heading: NPV, interval: true, optional: true}
  thresholds: # the page has it as a tool
    caption: The decisions at each threshold, on the test rows.
    rows: threshold
    needs: two classes
    csv_only: true
    columns:
      calibrator: *used
      threshold: {heading: Threshold}
      n_events: {heading: Events}
      n_flagged: {heading: Flagged}
      n_missed: {heading: Events missed}
      share_flagged: {heading: Share flagged}
      share_missed: {heading: Share missed}
      sensitivity_at_threshold: {heading: Sensitivity, interval: true}
      specificity_at_threshold: {heading: Specificity, interval: true}
      ppv: {heading: PPV, interval: true}
      npv: {heading: NPV, interval: true}
      net_benefit: {heading: Net benefit, form: .4f, interval: true}
      net_benefit_of_all: {heading: Net benefit of flagging all}
  sets:
    caption: >-
      Prediction sets on the test rows. They aim at a coverage of 90%: over all rows, or else
      (“per class”) within each class. Each model has its chosen calibrator, if any.
    section: sets
    rows: sets
    columns:
      calibrator: *used
      set_coverage: {heading: Coverage}
      set_coverage_worst_class: {heading: In the worst class}
      set_size: {heading: Mean size, form: .2f}
      class_set_coverage: {heading: "Per class: coverage"}
      class_set_coverage_worst_class: {heading: "Per class: in the worst class"}
      class_set_size: {heading: "Per class: mean size", form: .2f}
  subgroups:
    caption: >-
      Test scores in each subgroup, with [95% intervals]. The p-value is of the test of calibration,
      adjusted for the number of subgroups.
    section: subgroups
    rows: subgroup
    asked_by: subgroups
    needs: --subgroups
    featured: true
    columns: &by_subgroup
      column: {heading: Column, is_name: true}
      level: {heading: Value, is_name: true}
      n_test: {heading: Rows, form: ",.0f"}
      n_events: {heading: Events, form: ",.0f", optional: true}
      brier: {interval: true}
      accuracy: {interval: true, optional: true}
      ece: {floor: true, optional: true}
      auc_positive: {heading: AUROC, form: .2f, interval: true, optional: true}
      oe_ratio: {<<: *oe, optional: true}
      calibration_slope: {<<: *slope, optional: true}
      cost_per_row: {heading: Cost per row, form: amount, interval: true, optional: true}
      miscalibration: *miscalibration
      miscalibration_pvalue: {heading: Adjusted p, form: p}
  periods:
    caption: >-
      Test scores in each period, with [95% intervals]. All are of one model, trained before the
      first. The p-value is of the test of calibration, adjusted for the number of periods.
    section: periods
    rows: period
    asked_by: data.source.time
    needs: --time
    featured: true
    columns: *by_subgroup
  centres_summary:
    caption: >-
      The random-effects mean over the centres, with its [95% interval], and the 95% prediction
      interval for a new centre.
    section: centres
    rows: over_centres
    asked_by: data.source.centres
    needs: --centres, and three centres that are large enough
    columns:
      measure: {heading: Score, is_name: true}
      n_centres: {heading: Centres, form: ",d"}
      mean: {heading: Mean, interval: true}
      new_low: {heading: "A new centre: from"}
      new_high: {heading: to}
      tau2: {heading: τ², form: .3g}
      i2: {heading: I², form: .0%}
  centres:
    caption: Test scores at each centre, with [95% intervals].
    section: centres
    rows: centre
    asked_by: data.source.centres
    needs: --centres
    columns:
      centre: {heading: Centre, is_name: true}
      n_test: {heading: Rows, form: ",.0f"}
      n_events: {heading: Events, form: ",.0f", optional: true}
      brier: {heading: Brier, interval: true, optional: true}
      accuracy: {interval: true, optional: true}
      auc_positive: {heading: AUROC, interval: true, optional: true}
      oe_ratio: {<<: *oe, optional: true}
      calibration_slope: {<<: *slope, optional: true}
      net_benefit: {heading: Net benefit, form: .4f, interval: true, optional: true}
  learning_curve:
    caption: >-
      The verdict's score by the mean number of training rows in a fold, and what all rows gain over
      that, with its paired [95% interval].
    section: more_data
    rows: size
    asked_by: learning_curve
    needs: --learning-curve
    columns:
      n_train: {heading: Training rows, form: ",d"}
      measure: {heading: Score, is_text: true}
      score: {heading: Value, form: .4f}
      gain: {heading: Gain from all rows, form: +.4f, interval: true}
  importance:
    caption: >-
      How much the Brier score of test rows rises when one column is shuffled among them, with its
      [95% interval]. The model has no calibrator here.
    section: importance
    rows: column
    asked_by: importance
    needs: --importance
    columns:
      column: {heading: Column, is_name: true}
      importance: {heading: Rise in Brier, form: .4f, interval: true}
  foreign:
    caption: >-
      How well each model, without a calibrator, tells its own test images from foreign ones, with
      [95% intervals].
    section: shift
    rows: foreign
    asked_by: foreign
    needs: --shift and images
    columns:
      foreign_confidence: {heading: Mean confidence on foreign images}
      auroc_confidence: {heading: AUROC of the confidence, interval: true}
      auroc_density: {heading: AUROC of the density, interval: true, optional: true}
      auroc_gain: {heading: Density minus confidence, form: +.3f, interval: true, optional: true}
  shift:
    caption: Scores on shifted test rows, with [95% intervals] and the ECE's (noise floor).
    section: shift
    rows: shift
    asked_by: shift
    needs: --shift
    featured: true
    columns:
      calibrator: {heading: Calibrator, is_name: true}
      kind: {heading: Shift, is_name: true}
      strength: {heading: Strength, form: g, is_name: true}
      accuracy: {interval: true}
      confidence: {heading: Mean confidence}
      brier: {interval: true}
      ece: {floor: true}
  choice:
    caption: The model and calibrator that the inner predictions favour.
    section: choice
    columns:
      chosen_on: {heading: Chosen on, is_name: true}
      calibrator: {heading: Calibrator, is_text: true}
  weights:
    caption: The members of an ensemble, and their weights. The folds are those of the first repeat.
    section: choice
    needs: an ensemble
    columns:
      member_of: {heading: Member of, is_name: true}
      weight: {heading: Final weight, form: .2f}
      fold_weights: {heading: In each outer fold, is_text: true}
  settings: # in each model's view
    caption: The model's arguments, and what the search chose in the first repeat.
    needs: a model with arguments
    columns:
      argument: {heading: Argument, is_name: true}
      meaning: {heading: Meaning, is_text: true, optional: true}
      range: {heading: Searched range, is_text: true}
      chosen: {heading: Value in each outer fold, is_text: true}

# The tables of the whole study, which tables/study.py and against.py fill. `if_swept` joins the
# caption if a row is a sweep's variant.
study_tables:
  ranks: # each data set joins it
    caption: Mean rank, and the {primary.noun} on each data set.
    if_swept: Of a sweep, only the first variant is ranked.
    columns: &ranks
      mean_rank: {heading: Mean rank, form: .2f}
  sweep_ranks:
    caption: Each variant's mean rank in the study, without the other variants of its sweep.
    columns: *ranks
  sweep_pairs:
    caption: >-
      The variants of each sweep in pairs: the model's {primary.noun} minus the other's, as a mean
      over the data sets. One data set is tested on its rows. Several get Wilcoxon's test, with
      Holm's correction.
    columns:
      other: {heading: Against, is_text: true}
      mean: {heading: "{score} difference", form: +.4f}
      wins: {heading: Wins, form: d}
      n: {heading: Data sets, form: d}
      adjusted_pvalue: {heading: Adjusted p, form: p}
      outcome: {heading: The model is, is_text: true}
  reference:
    caption: "Pairs of data set and model: {counts}. A pair matches if all its judged values do."
    columns:
      dataset: {heading: Data set, is_name: true}
      metric: {heading: Score, is_name: true}
      verdict: {heading: Verdict, is_text: true}
      value: {heading: Reference}
      ours: {heading: Ours}
      difference: {heading: Difference, form: +.4f}
      tolerance: {heading: Tolerance, form: g}
      noise_floor: {heading: Noise floor}
      printed: {heading: As printed}
      note: {heading: Note, is_text: true}
  against: # each new model's duels join it
    caption: >-
      Means over {tables}, with [95% intervals]. A model wins on a table if its {score} is lower.
      Better and worse are significant at 5%.
    if_swept: A sweep's variant is ranked without the others, so a place can occur twice.
    columns:
      place: {heading: Place, form: .0f, interval: true}
      mean_rank: {heading: Mean rank, form: .1f, interval: true}
      "{key}_ratio": {heading: "{ratio}", interval: true}
      excess_ece: {heading: ECE above floor, form: .4f}
      excess_ece_scaled: {heading: After temperature scaling, form: .4f}
      cpu_seconds: {heading: "Search and fit, s", form: ",.3f", in_latex: false}
      predict_cpu_seconds: {heading: "Predicting, s", form: ",.3f", in_latex: false}
  against_by_size: # each size joins it
    caption: >-
      The {score} as a ratio to another model's, by the size of the table: geometric means with
      [95% intervals], and the (number of tables). Below 1 is better. A model that lacks a score on
      one of the tables has no ratio.
    columns:
      rival: {heading: Divided by, is_name: true}
  against_by_table:
    caption: This study's models on each table, uncalibrated, with the ECE's (noise floor).{spread}
    columns:
      dataset: {heading: Table, is_name: true}
      error: {heading: Error, form: .4f, optional: true}
      ratio: {heading: "{ratio}"}
      brier: {heading: Brier, spread: true}
      log_loss: {spread: true}
      ece: {floor: true}
      miscalibration: *miscalibration
  against_by_seed:
    caption: "What each seed alone would give: the mean ± the standard deviation over the seeds."
    columns:
      n_seeds: {heading: Seeds, form: d}
      mean_score: {heading: "Mean {score}", form: .4f, spread: true}
      ratio: {heading: "{ratio}", spread: true}
      mean_rank: {heading: Mean rank, form: .1f, spread: true}
