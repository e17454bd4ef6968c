"""What `mlflow.pyfunc.load_model` calls. Logged models name this module: it must stay here."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from qbench.data.images import pixels
from qbench.saved.model import SavedModel
from qbench.saved.predictions import probability_table, table_rows
from qbench.tables.table import Table


class Served:
    def __init__(self, model: SavedModel) -> None:
        self._model = model

    def predict(self, model_input: Any, params: Any = None) -> pd.DataFrame:
        """Take a data frame with the training table's columns, or an array of images."""
        spec, index = self._model.spec, None
        if spec.description["columns"]:
            frame = pd.DataFrame(model_input)
            X, index = table_rows(Table.from_frame(frame), spec.description), frame.index
        else:
            name, array = Path("the array"), np.asarray(model_input)
            images = pixels.array_images(name, array)[0]
            X = pixels.stack(name, images, len(array), tuple(spec.description["shape"]))
        table = probability_table(self._model, X, spec.calibrator)
        return table if index is None else table.set_axis(index)


def _load_pyfunc(data_path: str) -> Served:
    return Served(SavedModel.load(Path(data_path)))
