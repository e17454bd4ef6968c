"""Refuse a model or a calibrator that cannot work, before any job starts."""

import inspect
from collections.abc import Iterator
from difflib import get_close_matches
from typing import Any

from qbench import progress
from qbench.errors import QbenchError, describe, suggest
from qbench.study.config.entries import MODEL_CATALOG, read_catalog
from qbench.study.config.settings import Recipe
from qbench.study.plan.planning import Plan
from qbench.study.results.records import read_current
from qbench.study.training.estimators import argument_names, import_estimator, is_open_ended

TYPO_LIKENESS = 0.85


def check_estimators(plan: Plan) -> None:
    """Importing is slow, so this passes over finished cells and over what the catalog holds."""
    vouched = [
        Recipe(
            estimator=entry["estimator"], **{k: layer[k] for k in ("params", "space") if k in layer}
        )
        for entry in read_catalog(MODEL_CATALOG).values()
        for layer in (entry, *entry.get("per_dataset", {}).values())
    ]
    for task in plan.tasks:
        if not _is_covered(task.recipe, vouched) and read_current(task.record, task.key) is None:
            try:
                _check_recipe(task.recipe)
            except QbenchError as error:
                raise QbenchError(f"models.{task.model}: {error}") from None
            vouched.append(task.recipe)


def _is_covered(recipe: Recipe, vouched: list[Recipe]) -> bool:
    known = [other for other in vouched if other.estimator == recipe.estimator]
    # A network's arguments have no stated ranges to check, and importing one takes seconds.
    by_name = recipe.estimator.startswith("qbench.neural.")

    def is_known(name: str, value: Any) -> bool:
        layers = [other.params | other.space for other in known]
        return any(name in layer and (by_name or layer[name] == value) for layer in layers)

    return bool(known) and all(is_known(*item) for item in (recipe.params | recipe.space).items())


def _check_recipe(recipe: Recipe) -> None:
    path, model_class = recipe.estimator, import_estimator(recipe.estimator)
    for method in ("fit", "predict_proba"):
        if inspect.isclass(model_class) and not hasattr(model_class, method):
            raise QbenchError(f"{path} has no {method}. qbench scores classifiers' probabilities.")
    valid = argument_names(model_class)
    for name in recipe.params | recipe.space:
        if name in valid:
            continue
        if not is_open_ended(model_class) or get_close_matches(name, valid, 1, TYPO_LIKENESS):
            raise QbenchError(f"{path} takes no argument {name!r}. {suggest(name, valid)}")
        if len(valid) > 1:
            progress.announce(f"Warning: {path} does not list {name!r}, and may ignore it.")

    for setting in _extreme_settings(recipe):
        where = f" with {', '.join(f'{k}={v!r}' for k, v in setting.items())}" if setting else ""
        try:
            model = model_class(**recipe.params, **setting)
            # scikit-learn's own check of the ranges, which `fit` would make in every trial.
            if hasattr(model, "_parameter_constraints"):
                model._validate_params()
        except Exception as error:
            raise QbenchError(
                f"{path} cannot be set up{where} ({describe(error)}). Mend `params` or `space`."
            ) from error
        if not hasattr(model, "predict_proba"):
            raise QbenchError(
                f"{path} has no predict_proba{where}. Choose arguments that give probabilities."
            )


def _extreme_settings(recipe: Recipe) -> Iterator[dict[str, Any]]:
    """Between them, these settings hold every choice, and both ends of every range."""
    values = {name: d.choice or d.int or d.float or () for name, d in recipe.space.items()}
    for place in range(max(map(len, values.values()), default=1)):
        yield {name: options[place % len(options)] for name, options in values.items()}


def check_calibrators(plan: Plan) -> None:
    """Try each calibrator that has arguments, since its job comes after all training."""
    for entry in next(iter(plan.datasets.values())).calibrators:
        if entry.params:
            import numpy as np

            from qbench.study.training.calibration import fit_calibrator

            try:
                fit_calibrator(entry, np.arange(4) % 2, np.linspace(0.2, 0.8, 4), ["a", "b"])
            except (TypeError, ValueError) as error:
                raise QbenchError(f"calibrators.{entry.name}.params: {error}") from None
