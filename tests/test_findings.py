import numpy as np
import pytest
from scipy import stats

from benchmarks.findings.estimates import typical_difference
from benchmarks.findings.pages import BLOCK, PAGES, filled
from benchmarks.findings.suite import Suite


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_page_says_what_the_committed_scores_say(page):
    text = page.read_text(encoding="utf-8")
    assert BLOCK.search(text)
    assert filled(page, Suite()) == text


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
