import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import read_yaml

from benchmarks.findings.estimates import typical_difference
from benchmarks.findings.pages import BLOCK, PAGES, filled
from benchmarks.findings.suite import DEVELOPMENT, METRICS, Suite


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_page_says_what_the_committed_scores_say(page):
    text = page.read_text(encoding="utf-8")
    assert BLOCK.search(text)
    assert filled(page, Suite()) == text


def test_the_committed_scores_are_those_of_the_whole_suite():
    study, suite = read_yaml("studies/suite.yaml"), Suite()
    assert (suite.datasets, list(suite.models)) == (study["datasets"], study["models"])
    assert study["datasets"][:12] == DEVELOPMENT
    assert pd.read_csv(METRICS)["brier"].notna().all()


@pytest.mark.parametrize("n", [12, 24])
def test_the_interval_holds_the_shifts_that_wilcoxons_test_accepts(n):
    values = np.random.default_rng(n).normal(0.3, 1, n)
    found = typical_difference(values)
    for end, outwards in ((found.low, -1e-9), (found.high, 1e-9)):
        inside, outside = (
            stats.wilcoxon(values - end - step).pvalue for step in (-outwards, outwards)
        )
        assert inside > 0.05 > outside
    assert stats.wilcoxon(values - found.mean - 1e-9).pvalue > 0.95
