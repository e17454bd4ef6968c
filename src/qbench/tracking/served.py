"""What `mlflow.pyfunc.load_model` calls. Logged models name this module: it must stay here."""

import sys
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
from mlflow.exceptions import MlflowException
from mlflow.models import ModelSignature
from mlflow.types.schema import AnyType, ColSpec, Schema, TensorSpec

from qbench.data.description import input_columns, is_of_images
from qbench.saved.model import SavedModel
from qbench.saved.predictions import WARNING, predict_frame, predict_images, typed_labels
from qbench.saved.spec import Spec
from qbench.support.errors import QbenchError
from qbench.support.objects.trust import only_in_this_process, pickles_in, trust_files

LABEL_TYPES = {bool: "boolean", int: "long", float: "double", str: "string"}
LABEL_COLUMNS = ("predicted", "decision")


class RefusedInputError(MlflowException, QbenchError):
    """MLflow's server answers any other kind of error with a traceback."""


class Served:
    def __init__(self, model: SavedModel) -> None:
        self._model = model

    def predict(self, model_input: Any, params: Any = None) -> pd.DataFrame:
        """Take rows with the training table's columns, or an array of images."""
        model, spec = self._model, self._model.spec
        try:
            if is_of_images(spec.description):
                table = predict_images(model, model_input, spec.calibrator)
            else:
                table = predict_frame(model, _as_frame(model_input), spec.calibrator)
        except QbenchError as error:
            raise RefusedInputError.invalid_parameter_value(str(error)) from None
        classes = spec.description["classes"]
        typed = pd.Series(typed_labels(classes), classes)
        labelled = [name for name in LABEL_COLUMNS if name in table]
        return table.assign(**{name: typed[table[name]].set_axis(table.index) for name in labelled})


def signature(spec: Spec) -> ModelSignature:
    """The inputs have no types, because MLflow would enforce those and refuse valid rows.

    It refuses whole numbers as `double`, a missing value as `long`, and a code such as 501 as
    `string`. Even without types, it demands each column by its exact name.
    """
    # Were an image declared as uint8, the server would round pixels from 0 to 1 down to black.
    images = TensorSpec(np.dtype(object), (-1,))
    inputs: list = [ColSpec(AnyType(), name) for name in input_columns(spec.description)]
    inputs = [images] if is_of_images(spec.description) else inputs
    classes = spec.description["classes"]
    label = LABEL_TYPES[type(typed_labels(classes)[0])]
    outputs: list = [ColSpec(label, name) for name in LABEL_COLUMNS[: 2 if spec.costs else 1]]
    outputs += [ColSpec("double", f"p_{name}") for name in classes]
    outputs.append(ColSpec("string", WARNING, required=False))
    return ModelSignature(Schema(inputs), Schema(outputs))


def _as_frame(given: Any) -> pd.DataFrame:
    """Take a frame, one row by name, a list of such rows, or columns by name."""
    if isinstance(given, pd.DataFrame) and len(given) == 1 and all(map(np.ndim, given.iloc[0])):
        # Under a signature, MLflow makes one row of lists from columns that are all text.
        given = given.iloc[0].to_dict()
    if isinstance(given, Mapping | pd.Series) and not any(np.ndim(v) for _, v in given.items()):
        given = [given]
    if isinstance(given, list) and all(isinstance(row, Mapping | pd.Series) for row in given):
        # The server wraps each value of an `inputs` request in an array.
        given = [{name: _unwrapped(value) for name, value in row.items()} for row in given]
    try:
        if isinstance(given, pd.DataFrame | np.ndarray):
            return pd.DataFrame(given)
        # As objects, so that None stays apart from the NaN that `read_csv` makes.
        return pd.DataFrame(given, dtype=object)
    except (ValueError, TypeError) as error:
        raise QbenchError(
            f"The input is no table ({error}). Give each row every column."
        ) from error


def _unwrapped(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray) else value


@cache
def _read_untyped_csv_as_text() -> None:
    """MLflow's scoring server asks the signature for dtypes, and so refuses every CSV request.

    It has no option for that, so its reader is wrapped. A logged model pins MLflow's version.
    """
    # A server has imported this before it loads its model. Any other process is left alone.
    scoring_server: Any = sys.modules.get("mlflow.pyfunc.scoring_server")
    if scoring_server is None:
        return
    usual = scoring_server.parse_csv_input

    def parse(csv_input: IO, schema: Any = None) -> pd.DataFrame:
        if schema is None or not all(isinstance(each.type, AnyType) for each in schema.inputs):
            return usual(csv_input, schema)
        try:
            return pd.read_csv(csv_input, dtype=str, keep_default_na=False)
        except ValueError as error:
            raise MlflowException.invalid_parameter_value(f"This is no CSV: {error}") from None

    scoring_server.parse_csv_input = parse


def _load_pyfunc(data_path: str) -> Served:
    _read_untyped_csv_as_text()
    # MLflow has run the code in this folder already.
    with only_in_this_process():
        trust_files(pickles_in(Path(data_path)))
    return Served(SavedModel.load(Path(data_path)))
