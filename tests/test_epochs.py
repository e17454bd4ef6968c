import pytest

from qbench.estimator.epochs import epochs_since_best, next_learning_rate


@pytest.mark.parametrize(
    ("losses", "rate"),
    [
        ([1.0] * 10, 1e-3),
        ([1.0] * 11, 1e-4),
        ([1.0] * 20, 1e-4),
        ([1.0] * 21, 1e-5),
        ([1.0] * 99, 5e-7),
        ([1.0] + [0.99995] * 10, 1e-4),
        ([1.0] * 10 + [0.9] * 10, 1e-3),
    ],
)
def test_plateau(losses, rate):
    history = [{"val_loss": loss} for loss in losses]
    assert next_learning_rate("plateau", 1e-3, history, 100) == pytest.approx(rate)


@pytest.mark.parametrize(
    ("epoch", "factor"), [(0, 1), (79, 1), (80, 0.1), (120, 0.01), (199, 0.01)]
)
def test_steps(epoch, factor):
    assert next_learning_rate("step", 2, [{}] * epoch, 200, [(80, 0.1), (120, 0.01)]) == 2 * factor


def test_cosine_halves_the_rate_half_way():
    assert next_learning_rate("cosine", 2, [{}] * 5, 10) == pytest.approx(1)


def test_a_tie_is_no_improvement():
    assert epochs_since_best([{"val_accuracy": a} for a in (0.5, 0.9, 0.9, 0.8)], "accuracy") == 2
