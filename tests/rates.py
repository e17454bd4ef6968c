"""Judge a simulated error rate, with enough simulations to notice one of twice the promised."""

from scipy import stats

# For a promised 5%, more than 37 errors fail. By the binomial distribution, a true rate of 5% then
# fails with probability 0.008, and one of 10% with probability 0.973.
N_SIMULATIONS = 500
LEVEL, POWER = 0.01, 0.95


def assert_at_most(found, promised=0.05, n=N_SIMULATIONS):
    """`found` is the share of `n` independent simulations that had an error."""
    most = stats.binom.isf(LEVEL, n, promised)
    assert stats.binom.sf(most, n, 2 * promised) >= POWER, f"{n} simulations are too few."
    assert round(found * n) <= most, f"{found:.1%} of {n} is too many for {promised:.0%}."
