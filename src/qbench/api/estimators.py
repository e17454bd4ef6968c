"""Turn the `models` of a Python call into a study's entries, and store the objects among them.

Every run imports this module, and only one with objects needs scikit-learn.
"""

import inspect
import json
from collections import Counter
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from pickle import PickleError
from typing import Any

from qbench.api.options import as_names
from qbench.support.errors import QbenchError, blamed_on, describe
from qbench.support.files import folder_name, removed_on_failure
from qbench.support.objects.pickling import fingerprint, save_object
from qbench.support.objects.trust import SUFFIX, is_trusted

Entry = dict[str, Any]

FOLDER = "estimators"
OBJECT_ENCODING = {"form": "named"}
SPACE_FORMS = (
    "a list of values, a mapping such as {'float': [0.01, 100], 'log': True}, an Optuna "
    "distribution, or scipy's uniform, loguniform or randint"
)


def as_entries(models: Any, kind: str) -> list[str | Entry]:
    """A name stays a name. An entry's `estimator` may be an object, until `store_objects`."""
    if isinstance(models, Mapping):
        return [_entry(str(name), model, kind) for name, model in models.items()]
    if _is_object(models) or _is_pair(models):
        models = [models]
    elif not isinstance(models, list | tuple):
        return list(as_names(models))
    entries: list[str | Entry] = []
    counts: Counter[str] = Counter()
    for model in models:
        if isinstance(model, str | Path):
            entries.append(str(model))
            continue
        given = _as_mapping(model)
        title = given.get("name") or given.get("base") or _class_name(given.get("estimator"))
        counts[title] += 1
        entries.append(_entry(title + f"_{counts[title]}" * (counts[title] > 1), model, kind))
    return entries


def _is_object(model: Any) -> bool:
    return hasattr(model, "fit")


def _is_pair(model: Any) -> bool:
    """An estimator with its space."""
    is_two = isinstance(model, tuple) and len(model) == 2
    return is_two and isinstance(model[1], Mapping) and not {"name", "estimator"} & {*model[1]}


def _class_name(model: Any) -> str:
    if isinstance(model, str):
        return model.replace(":", ".").rpartition(".")[2]
    return (model if inspect.isclass(model) else type(model)).__name__


def _as_mapping(model: Any) -> Entry:
    if isinstance(model, Mapping):
        return dict(model)
    if _is_pair(model):
        return _as_mapping(model[0]) | {"space": model[1]}
    return {"base" if isinstance(model, str) and "." not in model else "estimator": model}


def _entry(title: str, model: Any, kind: str) -> str | Entry:
    if isinstance(model, str) and model == title:
        return model
    given, name = _as_mapping(model), folder_name(title, "model")
    given.pop("name", None)
    entry: Entry = {"name": name}
    if name != title or given.get("estimator") is not None:
        entry["title"] = title
    with blamed_on(f"models.{name}"):
        if "estimator" in given:
            entry["input"] = kind
        if not isinstance(given.get("estimator", ""), str):
            entry |= _unfitted(given.pop("estimator"))
            if given.get("input", kind) == "table":
                given["encoding"] = OBJECT_ENCODING | given.get("encoding", {})
        if isinstance(space := given.get("space"), Mapping):
            given["space"] = {key: _dimension(key, values) for key, values in space.items()}
        return entry | {key: _plain(key, value) for key, value in given.items()}


def _unfitted(model: Any) -> Entry:
    """Return a copy as the `estimator`, with the words that describe it."""
    from sklearn.base import clone
    from sklearn.ensemble import StackingClassifier
    from sklearn.frozen import FrozenEstimator
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import Pipeline

    model = model() if inspect.isclass(model) else model
    if not (_is_object(model) and hasattr(model, "get_params")):
        raise QbenchError(
            f"expected a name, or a classifier with fit, predict_proba and get_params; got "
            f"{type(model).__name__}. Let a class of your own inherit scikit-learn's BaseEstimator."
        )
    copy = clone(model)
    steps = [step for _, step in copy.steps] if isinstance(copy, Pipeline) else [copy]
    last = steps[-1]
    if copy is model or isinstance(last, FrozenEstimator):
        raise QbenchError(
            "this model stays fitted, so it may have seen the test rows. Give an estimator that "
            "can be fitted again, or judge its probabilities with qbench.compare or `baseline`."
        )
    if isinstance(last, StackingClassifier) and last.final_estimator is None:
        # That is its default. Unless it is set, there is no predict_proba before the fit.
        last.set_params(final_estimator=LogisticRegression())
    is_quantum = any(c.__module__.startswith("qbench.quantum") for c in type(last).__mro__)
    # No `repr`: its arguments can hold a user's words, and a report is passed on.
    description = ", then ".join(map(_class_name, filter(_is_object, steps))) + "."
    family = "quantum" if is_quantum else "classical"
    return {"description": description, "family": family, "estimator": copy}


def _dimension(name: str, values: Any) -> Any:
    """As in a study's file."""
    if isinstance(values, Mapping):
        return values
    if isinstance(values, list | range) or getattr(values, "ndim", False):
        return {"choice": list(values)}
    if hasattr(values, "choices"):
        return {"choice": list(values.choices)}
    if type(values).__module__ == "optuna.distributions":
        kind = "int" if isinstance(values.low, int) else "float"
        if values.step is None or (kind == "int" and values.step == 1):
            return {kind: [values.low, values.high], "log": values.log}
        n_steps = round((values.high - values.low) / values.step)
        return {"choice": [round(values.low + i * values.step, 12) for i in range(n_steps + 1)]}
    family = getattr(getattr(values, "dist", None), "name", None)
    if family == "randint":
        return {"int": list(map(int, values.support()))}
    if family in ("uniform", "loguniform", "reciprocal"):
        return {"float": list(map(float, values.support())), "log": family != "uniform"}
    # Some read the tuple (1, 9) as a range, and others as two values.
    raise QbenchError(f"space.{name}: expected {SPACE_FORMS}; got {family or repr(values)}.")


def _plain(key: str, value: Any) -> Any:
    def convert(item: Any) -> Any:
        if hasattr(item, "tolist"):
            return item.tolist()
        if isinstance(item, range):
            return list(item)
        raise QbenchError(
            f"{key}: a study's file holds numbers, text and lists, and no {type(item).__name__}. "
            "Set it in the estimator itself, and give each variant as a model of its own."
        )

    return json.loads(json.dumps(value, default=convert))


def store_objects(models: Any, folder: Path, undo: ExitStack) -> None:
    """Put a file's name in the place of each object. After a failure, `undo` removes new files."""
    for entry in models if isinstance(models, list) else ():
        if isinstance(entry, dict) and _is_object(estimator := entry.get("estimator")):
            with blamed_on(f"models.{entry['name']}"):
                file = _store(estimator, folder / FOLDER, undo)
            entry["estimator"] = f"{file}:{_class_name(estimator)}"


def _store(estimator: Any, folder: Path, undo: ExitStack) -> Path:
    """The file's name is the object's fingerprint, so an unchanged object keeps its cells."""
    try:
        header = fingerprint(estimator)
        undo.enter_context(removed_on_failure(file := folder / f"{header.fingerprint}{SUFFIX}"))
        # Anyone can give a file this name.
        if not (file.exists() and is_trusted(file.read_bytes())):
            save_object(estimator, file, header)
    except (TypeError, ValueError, RecursionError, PickleError) as error:
        raise QbenchError(
            f"it cannot be stored for the jobs ({describe(error)}). Open a file or a connection "
            "inside the method that needs it."
        ) from error
    return file
