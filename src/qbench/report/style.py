"""The look that all figures share. A model keeps its colour; quantum models are diamonds."""

import math
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib as mpl
from fontTools import subset
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from qbench.files import atomic
from qbench.report.views import ModelLook, ModelView

GUIDE = "#8a8a8a"
BAND = "#e2e5ea"
MAX_COLUMNS = 5
MIN_WIDTH = 4.8  # inches: room for the longest axis label
PNG_DPI = 160
SHAPING_TABLES = ["GDEF", "GPOS", "GSUB", "MATH", "kern"]

RC: dict[Any, Any] = {
    "font.size": 8,
    "axes.titlesize": 9,
    "axes.titley": 1.0,  # or each drawing measures all ticks, to lift the title above them
    "figure.titlesize": 12,
    "figure.labelsize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "lines.linewidth": 1.2,
    "lines.markersize": 4,
    "legend.frameon": False,
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
    "text.parse_math": False,  # a $ in a user's name is a dollar sign
}

# For the letters that matplotlib's own font lacks, where the machine has them.
OTHER_SCRIPTS = (
    "Noto Sans CJK JP", "Noto Sans Devanagari", "Noto Sans Thai", "Droid Sans Fallback",
    "WenQuanYi Micro Hei", "Arial Unicode MS",
)  # fmt: skip

SCORE_NAMES = {
    "brier": "Brier",
    "log_loss": "Log-loss",
    "ece": "ECE",
    "ece_equal_mass": "ECE, equal mass",
    "ece_adaptive": "ECE, adaptive",
    "classwise_ece": "Class-wise ECE",
    "mce": "MCE",
    "smooth_ece": "Smooth ECE",
    "debiased_ce": "Debiased error",
    "skce": "SKCE",
    "confidence_gap": "Confidence less accuracy",
    "brier_miscalibration": "Miscalibration part",
    "brier_discrimination": "Discrimination part",
    "brier_uncertainty": "Uncertainty part",
    "brier_over_best": "Brier above the best",
    "brier_over_best_pvalue": "Its adjusted p",
    "brier_change": "Change in Brier",
    "brier_change_pvalue": "Its adjusted p",
    "ece_pvalue": "p, confidence",
    "classwise_ece_pvalue": "p, class-wise",
    "skce_pvalue": "p, whole vector",
    "miscalibration_pvalue": "Adjusted p, all three",
    "search_seconds": "Search, s",
    "fit_seconds": "One fit, s",
    "accuracy": "Accuracy",
    "accuracy_train": "Training accuracy",
    "accuracy_validation": "Validation accuracy",
    "accuracy_validation_refit": "Validation accuracy after the refit",
    "precision": "Precision",
    "recall": "Recall",
    "specificity": "Specificity",
    "f1": "F1",
    "auc": "AUC",
}


@contextmanager
def applied() -> Iterator[None]:
    installed = set(font_manager.get_font_names())
    fonts = ["DejaVu Sans", *(name for name in OTHER_SCRIPTS if name in installed)]
    with mpl.rc_context(RC | {"font.family": fonts}), warnings.catch_warnings():
        # A letter that no installed font has is drawn as a box. The page's text has it.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


def marker(model: ModelLook) -> str:
    return "D" if model.is_quantum else "o"


def label(model: ModelLook) -> str:
    return ("◆ " if model.is_quantum else "") + shorten(model.title, 26)


def shorten(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def wrap(text: str, width: int) -> str:
    return "\n".join(textwrap.wrap(shorten(text, 3 * width), width, break_long_words=False))


def new_figure(title: str, width: float, height: float) -> Figure:
    figure = Figure(figsize=(width, height), layout="constrained")
    figure.suptitle(wrap(title, int(11 * width)))
    return figure


def model_grid(
    title: str, models: Sequence[ModelView], size: tuple[float, float] = (1.9, 2.0)
) -> tuple[Figure, list[Axes]]:
    """Give each model a titled panel. In a grid of several rows, each family starts its own."""
    n_columns = min(MAX_COLUMNS, len(models))
    positions, position = [], 0
    for before, model in zip([None, *models], models, strict=False):
        if before and before.is_quantum != model.is_quantum and len(models) > n_columns:
            position = math.ceil(position / n_columns) * n_columns
        positions.append(position)
        position += 1
    n_rows = math.ceil(position / n_columns)
    scale = 1.5 if n_columns < 3 else 1
    width = max(scale * size[0] * n_columns + 0.6, MIN_WIDTH)
    figure = new_figure(title, width, scale * size[1] * n_rows + 0.6)
    grid = figure.add_gridspec(n_rows, n_columns)
    panels = [figure.add_subplot(grid[divmod(position, n_columns)]) for position in positions]
    for panel, model in zip(panels, models, strict=True):
        panel.set_title(label(model))
    return figure, panels


def save(figure: Figure, stem: Path) -> list[Path]:
    """Write a PNG and a PDF, and return their paths."""
    paths = [stem.with_suffix(".png"), stem.with_suffix(".pdf")]
    # Settle the layout once. While a figure has an engine, savefig draws it twice for each file.
    figure.set_dpi(PNG_DPI)
    if engine := figure.get_layout_engine():
        engine.execute(figure)
    figure.set_layout_engine(None)
    for path in paths:
        with atomic(path) as temporary, _without_shaping_tables():
            figure.savefig(temporary, dpi=PNG_DPI)
    return paths


@contextmanager
def _without_shaping_tables() -> Iterator[None]:
    """A PDF places each glyph itself, and trimming these tables is most of embedding a font."""
    # matplotlib has no option for this. If fontTools renames its list, only the speed is lost.
    dropped = getattr(subset.Options, "_drop_tables_default", [])
    n_before = len(dropped)
    dropped += SHAPING_TABLES
    try:
        yield
    finally:
        del dropped[n_before:]
