"""The order of the first columns of metrics.csv. docs/results.md says what each one means."""

RAW = "none"

LABELS = ["dataset", "model", "calibrator", "family", "status", "reason"]
SCORES = [
    "accuracy", "brier", "log_loss", "ece", "ece_adaptive", "ece_equal_mass", "classwise_ece",
    "mce", "smooth_ece", "debiased_ce", "skce", "confidence_gap",
    "brier_miscalibration", "brier_discrimination", "brier_uncertainty",
    "accuracy_train", "accuracy_validation", "accuracy_validation_refit",
    "precision", "recall", "specificity", "f1", "auc",
]  # fmt: skip
WITH_INTERVAL = ["accuracy", "brier", "log_loss", "ece", "classwise_ece"]
WITH_FLOOR = ["ece", "ece_adaptive", "ece_equal_mass", "classwise_ece", "mce", "smooth_ece"]
TESTED = ["ece", "classwise_ece", "skce"]
UNCERTAINTY = [
    *(f"{score}_{end}" for score in WITH_INTERVAL for end in ("low", "high")),
    *(f"{score}_floor" for score in WITH_FLOOR),
    *(f"{score}_pvalue" for score in TESTED),
    "calibration_pvalue",
]
# These depend on which other models a study has.
STANDING = [
    "miscalibration", "miscalibration_pvalue",
    *(f"{name}{part}" for name in ("brier_over_best", "brier_change")
      for part in ("", "_low", "_high", "_pvalue")),
]  # fmt: skip
COUNTS = [
    "repeats", "n_folds", "n_train", "n_trials", "n_bins", "mce_count", "n_floored",
    "precision_classes", "recall_classes", "specificity_classes", "f1_classes", "auc_classes",
]  # fmt: skip
TIMINGS = [
    f"{stage}_{clock}"
    for clock in ("seconds", "cpu_seconds")
    for stage in ("search", "fit", "predict")
]

FIRST_COLUMNS = [*LABELS, "n_test", *SCORES, *UNCERTAINTY, *STANDING, *COUNTS, *TIMINGS]
