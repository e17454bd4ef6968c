from typing import Annotated

import pytest

from qbench.estimator.arguments import from_fields
from qbench.quantum import KQM, QMCD

X, Y = [[0.0], [0.1], [1.0], [1.1]], [0, 0, 1, 1]


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (KQM(epochs=-1), "epochs must be a whole number of at least 0"),
        (KQM(batch_size=None), "batch_size must be a whole number of at least 1, got None"),
        (KQM(max_gradient_norm=0), "max_gradient_norm must be a positive number"),
        (KQM(warmup=-1), "warmup must be a finite number of at least 0"),
        (KQM(monitor="ece"), r"monitor must be one of \('loss', 'accuracy'\)"),
        (QMCD(rank=None), "rank must be a whole number"),
    ],
)
def test_the_type_of_a_field_is_its_check(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X, Y)


def test_the_fields_of_a_users_subclass_may_have_any_type():
    @from_fields
    class Mine(KQM):
        note: Annotated[str, "free text"] = ""
        size: "int | None" = None

    Mine(epochs=1, max_gradient_norm=None).fit(X, Y)
