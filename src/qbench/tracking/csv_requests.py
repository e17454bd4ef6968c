"""Let MLflow's scoring server read CSV for a model whose columns may have any type.

Only such a signature names the columns and leaves their values alone: MLflow refuses whole numbers
as `double`, a missing value as `long`, and a code such as 501 as `string`. But the server asks the
signature for each column's dtype, and so refuses every CSV request. It has no option for that, so
its reader is wrapped here. A logged model pins MLflow's version.
"""

import sys
from functools import cache
from typing import IO, Any

import pandas as pd
from mlflow.exceptions import MlflowException
from mlflow.types.schema import AnyType


@cache
def read_untyped_csv_as_text() -> None:
    """Only requests that MLflow would refuse are changed."""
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
