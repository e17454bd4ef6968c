"""Compare the models across data sets (Demšar 2006), and the variants of a sweep in pairs."""

import math
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from qbench.metrics.comparison import LEVEL, can_reject, holm, wilcoxon_pvalue
from qbench.verdicts.judgement import Evidence, Models
from qbench.verdicts.options import rivals_of


def rank_across(datasets: dict[str, Evidence], rivals: list[str]) -> dict[str, Any] | None:
    """Rank, by the primary score, those `rivals` that finished on all data sets, if two did."""
    everyone = sorted({model for e in datasets.values() for model in e.assessed} & {*rivals})
    models = [m for m in everyone if all(m in evidence.assessed for evidence in datasets.values())]
    if len(datasets) < 2 or len(models) < 2:
        return None
    return {
        "datasets": list(datasets),
        "primary": next(iter(datasets.values())).primary.name,
        **rank_models(_losses(datasets, models)),
        "left_out": [model for model in everyone if model not in models],
    }


def rank_models(losses: dict[str, NDArray]) -> dict[str, Any]:
    """Each model has one loss per data set, and rank 1 is the lowest.

    A pair differs by Wilcoxon's test with Holm's correction, and only if Friedman's test rejects.
    """
    table = np.column_stack(list(losses.values()))
    (n_datasets, n_models), friedman = table.shape, None
    if n_models > 2:
        all_tied = (table == table[:, :1]).all()
        friedman = 1.0 if all_tied else float(stats.friedmanchisquare(*table.T).pvalue)
    ranks = dict(zip(losses, stats.rankdata(table, axis=1).mean(axis=0).tolist(), strict=True))
    pairs = list(combinations(order := sorted(ranks, key=ranks.__getitem__), 2))
    pvalues = holm([wilcoxon_pvalue(losses[a] - losses[b]) for a, b in pairs]).tolist()
    error = math.sqrt(n_models * (n_models + 1) / (12 * n_datasets))
    q = float(stats.studentized_range.isf(LEVEL, n_models, np.inf))
    return {
        "mean_ranks": {model: ranks[model] for model in order},
        "friedman_pvalue": friedman,
        "nemenyi_critical_difference": q * error,
        "can_differ": can_reject(n_datasets, len(pairs)),
        "pairs": [
            {"model": a, "other": b, "adjusted_pvalue": p, "differ": max(p, friedman or 0) <= LEVEL}
            for (a, b), p in zip(pairs, pvalues, strict=True)
        ],
    }


def _losses(datasets: dict[str, Evidence], models: list[str]) -> dict[str, NDArray]:
    return {m: np.array([e.primary.loss(e.scores(m)) for e in datasets.values()]) for m in models}


def compare_sweeps(datasets: dict[str, Evidence], models: Models) -> dict[str, Any]:
    """The key `sweeps` of verdicts.json."""
    sweeps: dict[str, list[str]] = {}
    for name, model in models.items():
        if model.variant_of:
            sweeps.setdefault(model.variant_of, []).append(name)
    return {name: _compare(variants, datasets, models) for name, variants in sweeps.items()}


def _compare(variants: list[str], datasets: dict[str, Evidence], models: Models) -> dict[str, Any]:
    finished = [v for v in variants if any(v in e.assessed for e in datasets.values())]
    shared = {n: e for n, e in datasets.items() if finished and {*finished} <= e.assessed.keys()}
    ranks = {v: rank_across(shared, rivals_of(v, models)) for v in finished}
    pairs, losses = list(combinations(finished, 2)) * bool(shared), _losses(shared, finished)
    if len(shared) == 1:
        # The tests on its rows, which are corrected for all pairs of the study's models.
        (evidence,) = shared.values()
        pvalues = [evidence.gaps[a][b]["adjusted_pvalue"] for a, b in pairs]
        can_differ = "differences" not in evidence.untested
    else:
        pvalues = holm([wilcoxon_pvalue(losses[a] - losses[b]) for a, b in pairs]).tolist()
        can_differ = can_reject(len(shared), len(pairs))
    return {
        "variants": {variant: models[variant].swept for variant in variants},
        "datasets": list(shared),
        "primary": next((e.primary.name for e in datasets.values()), "brier"),
        "mean_ranks": {v: own["mean_ranks"][v] for v, own in ranks.items() if own},
        "can_differ": can_differ,
        "pairs": [
            {
                "model": a,
                "other": b,
                "mean": float(np.mean(losses[a] - losses[b])),
                "wins": int(np.sum(losses[a] < losses[b])),
                "adjusted_pvalue": pvalue,
                "differ": pvalue <= LEVEL,
            }
            for (a, b), pvalue in zip(pairs, pvalues, strict=True)
        ],
    }
