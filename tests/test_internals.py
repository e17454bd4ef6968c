"""The private names of other libraries still do what qbench uses them for."""

import pytest
from sklearn.linear_model import LogisticRegression

from qbench.support.internals import check_ranges


def test_an_argument_out_of_range_is_found_without_a_fit():
    check_ranges(LogisticRegression(C=1))
    check_ranges(object())
    with pytest.raises(ValueError, match="'C' parameter"):
        check_ranges(LogisticRegression(C=-1))
