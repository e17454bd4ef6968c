"""The columns of metrics.csv. docs/results.md says what each one means."""

LABELS = ["dataset", "model", "calibrator", "family", "status", "reason"]
SCORES = [
    "accuracy", "brier", "log_loss", "ece", "ece_adaptive", "ece_equal_mass", "classwise_ece",
    "mce", "accuracy_train", "accuracy_validation", "accuracy_validation_refit",
    "precision", "recall", "specificity", "f1", "auc",
]  # fmt: skip
COUNTS = [
    "repeats", "n_train", "n_trials", "n_bins", "mce_count", "n_floored",
    "precision_classes", "recall_classes", "specificity_classes", "f1_classes", "auc_classes",
]  # fmt: skip
TIMINGS = ["search_seconds", "fit_seconds", "predict_seconds"]

COLUMNS = [*LABELS, "n_test", *SCORES, *COUNTS, *TIMINGS]
