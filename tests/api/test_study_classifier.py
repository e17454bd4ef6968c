import os
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from reviews import reviews
from sklearn import config_context
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, StackingClassifier
from sklearn.exceptions import FitFailedWarning
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import customers

import qbench
from qbench import StudyClassifier


def quick(models=None, **more):
    return StudyClassifier(models or [GaussianNB()], calibrators="none", **more)


def numbers(n=120):
    rng = np.random.default_rng(1)
    X = rng.normal(size=(n, 3))
    return X, np.where(2 * X[:, 0] + rng.logistic(size=n) > 0, "NA", "b")


def test_it_is_quiet_leaves_nothing_and_keeps_groups_and_weights_out(capfd):
    table = customers().drop(columns="customer_id").rename(columns={"age": "Target"})
    y, state = table.pop("Churn"), Path(os.environ["XDG_STATE_HOME"])
    before = {*state.rglob("*")}
    weights = np.where(y == y[0], 9.0, 1.0)
    fitted = quick().fit(table, y, groups=np.arange(len(y)) // 2, sample_weight=weights)
    assert fitted.model_.feature_names_in_.tolist() == ["Target", "spend, $", "plan"]
    assert fitted.classes_.tolist() == sorted({*y})
    # Naive Bayes takes its class shares from the weights.
    shares = fitted.model_._saved.fitted.estimator.class_prior_
    np.testing.assert_allclose(shares, pd.Series(weights).groupby(y).sum() / weights.sum())
    proba = pickle.loads(pickle.dumps(fitted)).predict_proba(table)
    np.testing.assert_array_equal(proba, fitted.predict_proba(table))
    assert fitted.predict_set(table, 0.8)[range(len(y)), proba.argmax(axis=1)].all()
    assert capfd.readouterr() == ("", "")
    assert not list(Path().iterdir())
    assert {*state.rglob("*")} == before


def test_a_failed_model_is_a_warning_and_all_are_an_error():
    faulty = make_pipeline(FunctionTransformer(lambda X: 1 / 0), GaussianNB())
    # The temporary folder is gone, so its logs are not named.
    fault = r"failed: ZeroDivisionError: division by zero \(set `out` to keep its log\)$"
    with pytest.warns(FitFailedWarning, match=f"^faulty {fault}"):
        assert quick({"faulty": faulty, "nb": GaussianNB}).fit(*numbers()).model_.name == "nb"
    with pytest.raises(ValueError, match=f"^No model finished.\nPipeline {fault}"):
        quick([faulty]).fit(*numbers())


def test_the_users_settings_of_scikit_learn_change_nothing():
    (X, y), weights = numbers(), np.linspace(1, 2, 120)
    model = quick([make_pipeline(StandardScaler(), GaussianNB())])
    expected = model.fit(X, y, sample_weight=weights).predict_proba(X)
    with config_context(enable_metadata_routing=True, transform_output="pandas"):
        proba = model.fit(X, y, sample_weight=weights).predict_proba(X)
    np.testing.assert_allclose(proba, expected)


def test_options_speak_of_the_users_own_labels():
    X, y = numbers(160)
    X, y = pd.DataFrame(X, columns=[*"abc"]), pd.Series(np.where(y == "b", 1, 2), name="stage")
    options = {"positive": 1, "costs": (1, 5), "test": X.join(y)[120:]}
    fitted = quick(options=options).fit(X[:120], y[:120])
    assert fitted.model_.classes_.tolist() == [1, 2]
    assert "The event is '1'" in fitted.notes_[0]
    expected = brier_score_loss(y[120:], fitted.predict_proba(X[120:])[:, 0], pos_label=1)
    assert fitted.leaderboard_["brier"].item() == pytest.approx(2 * expected)


def test_a_vectorizer_gets_empty_texts_as_strings():
    table = reviews(80).fillna({"review": ""})
    X, y = table[["review"]], table["liked"]
    assert (X["review"] == "").any()
    words = make_column_transformer((make_pipeline(TfidfVectorizer()), "review"))
    own = make_pipeline(words, LogisticRegression())
    expected = clone(own).fit(X, y).predict_proba(X)
    np.testing.assert_allclose(quick([own]).fit(X, y).predict_proba(X), expected, atol=1e-6)
    with pytest.raises(ValueError, match=r"transformer\(\(TfidfVectorizer\(\), 'review'"):
        quick([make_pipeline(TfidfVectorizer(), LogisticRegression())]).fit(X, y)


@pytest.mark.slow
def test_a_stack_with_its_default_last_step():
    stack, (X, y) = StackingClassifier([("nb", GaussianNB())], cv=2), numbers()
    expected = clone(stack).fit(X, y).predict_proba(X)
    np.testing.assert_allclose(quick([stack]).fit(X, y).predict_proba(X), expected, atol=1e-5)


def test_a_constraint_by_position_stays_with_its_column():
    X, y = numbers()
    X = pd.DataFrame({"a": X[:, 0], "kind": pd.Categorical(np.where(X[:, 1] > 0, "u", "v"))})
    own = HistGradientBoostingClassifier(max_iter=3, monotonic_cst=[1, 0])
    fitted = quick([own]).fit(X, y, groups=np.arange(120) // 2)
    np.testing.assert_allclose(fitted.predict_proba(X), own.fit(X, y).predict_proba(X))


class FirstColumn(GaussianNB):
    def fit(self, X, y):
        return super().fit(X[:, :1], y)

    def predict_proba(self, X):
        return super().predict_proba(X[:, :1])


@pytest.mark.parametrize(
    "own",
    [
        make_pipeline(FunctionTransformer(lambda X: np.exp(X[:, 2:])), GaussianNB()),
        pytest.param(FirstColumn(), marks=pytest.mark.slow),
    ],
)
def test_an_array_stays_an_array(own):
    X, y = numbers()
    # The study drops a constant column, which must not move the others.
    X = np.insert(X, 1, 1, axis=1)
    expected = clone(own).fit(X, y).predict_proba(X)
    np.testing.assert_allclose(quick([own]).fit(X, y).predict_proba(X), expected, atol=1e-5)


def test_a_class_weight_never_goes_to_another_class():
    X, y = numbers()
    y = np.where(y == "b", 1, 2)
    with pytest.raises(ValueError, match=r"Write class_weight=\{0: 9, 1: 1\}"):
        quick([LogisticRegression(class_weight={1: 9})]).fit(X, y)
    fitted = quick([LogisticRegression(class_weight={0: 9, 1: 1})]).fit(X, y)
    expected = make_pipeline(StandardScaler(), LogisticRegression(class_weight={1: 9})).fit(X, y)
    np.testing.assert_allclose(fitted.predict_proba(X), expected.predict_proba(X), atol=1e-5)


def test_if_all_models_are_skipped_it_says_why():
    entry = {"base": "nb", "limits": {"columns": 2}, "sweep": {"var_smoothing": range(1, 3)}}
    with pytest.raises(ValueError, match="3 columns are more than the 2 that its `limits` allow"):
        quick({"narrow": entry}).fit(*numbers())


def test_bad_arguments():
    with pytest.raises(ValueError, match="Did you mean 'drop'"):
        quick(options={"dorp": "a"}).fit(*numbers())
    with pytest.raises(ValueError, match="one value for each of the 120 rows"):
        quick().fit(*numbers(), groups=[1, 2])


@pytest.mark.slow
def test_it_gives_the_model_of_the_workflow():
    X, y = numbers()
    here = StudyClassifier({"Our model": "lr", "nb": "nb", "e": "ensemble"}, trials=2)
    here.fit(X, y == "b")
    kept = clone(here).set_params(out="kept").fit(X, y == "b")
    assert (qbench.load("kept").folder / "report.html").exists()
    assert qbench.load("kept").model("Our model").name == "Our_model"
    np.testing.assert_array_equal(here.predict_proba(X), kept.predict_proba(X))


@pytest.mark.slow
def test_in_a_pipeline_under_cross_validation():
    X, y = numbers()
    ours, own = (make_pipeline(StandardScaler(), last) for last in (quick(), GaussianNB()))
    scores = cross_val_score(ours, X, y, cv=2, scoring="neg_log_loss", n_jobs=2)
    expected = cross_val_score(own, X, y, cv=2, scoring="neg_log_loss")
    np.testing.assert_allclose(scores, expected, atol=1e-6)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_with_skore_and_shap():
    import shap
    import skore

    X, y = numbers(160)
    X, y = pd.DataFrame(X, columns=["a", "b", "c"]), (y == "b").astype(int)
    rows = {"X_train": X[:120], "y_train": y[:120], "X_test": X[120:], "y_test": y[120:]}
    report = skore.EstimatorReport(quick(), **rows)
    fitted = quick().fit(X[:120], y[:120])
    proba = fitted.predict_proba(X[120:])
    assert report.metrics.brier_score() == pytest.approx(brier_score_loss(y[120:], proba[:, 1]))
    explained = shap.Explainer(fitted.predict_proba, X[:30])(X[120:125])
    np.testing.assert_allclose(explained.values.sum(axis=1) + explained.base_values, proba[:5])
    assert np.abs(explained.values).mean(axis=(0, 2)).argmax() == 0


EXEMPT = {
    "check_sample_weight_equivalence_on_dense_data": "These are sampling weights. A row with the "
    "weight 2 is one case, and two copies are split and counted differently. The check's 15 rows "
    "also leave a class with one row, which no study can test.",
}


@pytest.mark.slow
@parametrize_with_checks([quick()], expected_failed_checks=lambda _: EXEMPT, xfail_strict=True)
def test_estimator_checks(estimator, check):
    check(estimator)
