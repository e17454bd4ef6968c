"""ExactQMC's time to predict, beside boosting's."""

from collections.abc import Iterator

import numpy as np
from sklearn.datasets import make_classification
from sklearn.ensemble import HistGradientBoostingClassifier

from benchmarks.speed.timing import Row, best_seconds
from qbench.quantum import ExactQMC

N_PREDICTED = 2000


def rows(scale: float) -> Iterator[Row]:
    for n_rows in (500, max(int(10_000 * scale), 500)):
        X, y = make_classification(n_rows + N_PREDICTED, 20, n_informative=10, random_state=0)
        train, new = np.split(X.astype(np.float32), [n_rows])
        kinds = ExactQMC(random_state=0), HistGradientBoostingClassifier(early_stopping=False)
        models = [kind.fit(train, y[:n_rows]) for kind in kinds]
        for what, some in ((f"{N_PREDICTED:,} rows", new), ("one row", new[:1])):
            sides = [lambda model=model, some=some: model.predict_proba(some) for model in models]
            ours, theirs = (1000 * seconds for seconds in best_seconds(*sides, repeats=7))
            title = f"ExactQMC on {n_rows:,} × 20, predicting {what}"
            yield Row(title, ours, "boosting", theirs, "ms", max_ratio=2)
