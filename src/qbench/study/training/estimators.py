"""Ask an estimator which arguments it takes."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from qbench.support.objects.factory import Factory

_signature = lru_cache(inspect.signature)


def accepts(method: Callable[..., Any], argument: str) -> bool:
    return argument in _signature(getattr(method, "__func__", method)).parameters


def is_open_ended(model_class: Any) -> bool:
    if isinstance(model_class, Factory):
        return False
    parameters = inspect.signature(model_class).parameters.values()
    return any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters)


@lru_cache
def argument_names(model_class: Any) -> list[str]:
    """XGBoost and its like hide most of their arguments behind **kwargs, but do list them."""
    if isinstance(model_class, Factory):
        return model_class.argument_names
    parameters = inspect.signature(model_class).parameters.values()
    names = [p.name for p in parameters if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)]
    if is_open_ended(model_class):
        with suppress(TypeError, AttributeError):
            names += model_class().get_params(deep=False)
    return list(dict.fromkeys(names))


def is_keras_model(estimator: Any) -> bool:
    """Such a model saves itself as a .keras file, and knows its device."""
    return hasattr(estimator, "describe_device")


def load_network(model_class: Any, weights: Path, n_classes: int) -> Any:
    network = model_class()
    network.model_, network.classes_ = model_class.load_model(weights), list(range(n_classes))
    return network
