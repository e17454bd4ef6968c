"""Complete the objects of a saved model's model.skops, so that they predict as before."""

from typing import Any

import numpy as np


def convert_objects(objects: dict[str, Any]) -> dict[str, Any]:
    """Give each the attributes that it gained later. An object that has them stays as it is."""
    if encoder := objects.get("encoder"):
        vars(encoder).setdefault("_keep_missing", False)
        vars(encoder).setdefault("_flagged", np.arange(0))
    estimator: Any = objects.get("estimator")
    classes = {f"{each.__module__}.{each.__name__}" for each in type(estimator).__mro__}
    if "qbench.quantum.exact.classifier.ExactQMC" in classes:
        # Not above: the class is loaded only if a model needs it.
        from qbench.quantum.exact.levels import Expansion

        means = np.array([[scale.mean for scale in estimator.scales_]])
        vars(estimator).setdefault("expansion_", Expansion(means, np.zeros(means.size, bool)))
        vars(estimator).setdefault("categorical_features", None)
        for scale in estimator.scales_:
            vars(scale).setdefault("bend", None)
        for factor in estimator.factors_:
            if type(factor).__name__ == "PureFactor":
                vars(factor).setdefault("row_weights", np.ones((len(factor.centred), 1)))
    if classes & {"qbench.classical.boosters.CatBoost", "qbench.classical.boosters.LightGBM"}:
        vars(estimator).setdefault("fill_values_", np.array(np.nan))
    return objects
