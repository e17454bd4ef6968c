"""Predict a CSV's rows with logged models, and print which copy of qbench did it."""

import sys

import mlflow
import pandas as pd

if __name__ == "__main__":
    rows, *uris = sys.argv[1:]
    for number, uri in enumerate(uris):
        table = mlflow.pyfunc.load_model(uri).predict(pd.read_csv(rows))
        table.to_csv(f"{number}.csv", index=False)
    print(sys.modules["qbench"].__file__)
