"""Rank the models across data sets, and say what the ranks show."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from qbench.metrics.comparison import rank_models
from qbench.verdicts.judgement import Evidence
from qbench.verdicts.sentences import Titles, list_titles


def rank_across(datasets: dict[str, Evidence]) -> dict[str, Any] | None:
    """Rank, by Brier score, the models that finished on all of the data sets, if two did."""
    everyone = sorted({model for evidence in datasets.values() for model in evidence.assessed})
    models = [m for m in everyone if all(m in evidence.assessed for evidence in datasets.values())]
    if len(datasets) < 2 or len(models) < 2:
        return None
    briers = [[evidence.scores(m)["brier"] for m in models] for evidence in datasets.values()]
    left_out = [model for model in everyone if model not in models]
    return rank_losses(np.array(briers), list(datasets), models) | {"left_out": left_out}


def rank_losses(losses: NDArray, datasets: list[str], models: list[str]) -> dict[str, Any]:
    """`losses` has a row for each data set, and a column for each model."""
    ranking = rank_models(losses)
    order = np.argsort(ranking.mean_ranks, kind="stable")
    return {
        "datasets": datasets,
        "mean_ranks": {models[i]: float(ranking.mean_ranks[i]) for i in order},
        "friedman_pvalue": ranking.friedman_pvalue,
        "nemenyi_critical_difference": ranking.critical_difference,
        "can_differ": ranking.can_differ,
        "pairs": [
            {
                "model": models[a],
                "other": models[b],
                "adjusted_pvalue": float(ranking.pvalues[a, b]),
                "differ": bool(ranking.differ[a, b]),
            }
            for place, a in enumerate(order)
            for b in order[place + 1 :]
        ],
    }


def describe_ranking(ranking: dict[str, Any], titles: Titles, noun: str = "tables") -> list[str]:
    n_datasets, (first, rank) = len(ranking["datasets"]), next(iter(ranking["mean_ranks"].items()))
    leaders = [model for model, other in ranking["mean_ranks"].items() if other == rank]
    sentences = [
        f"Across {n_datasets} data sets, {list_titles(leaders, titles)} "
        f"{'has' if len(leaders) == 1 else 'have'} the best mean rank by Brier score "
        f"({rank:.1f} of {len(ranking['mean_ranks'])})."
    ]
    sentences.append(_conclusion(ranking, first, titles, noun))
    if ranking["left_out"]:
        left_out = list_titles(ranking["left_out"], titles)
        sentences.append(f"Left out for lack of a score on every data set: {left_out}.")
    return sentences


def _conclusion(ranking: dict[str, Any], first: str, titles: Titles, noun: str) -> str:
    beaten = [p["other"] for p in ranking["pairs"] if p["differ"] and p["model"] == first]
    if beaten:
        return f"{titles[first]} is shown to be better than {list_titles(beaten, titles)}."
    if not ranking["can_differ"]:
        n_datasets, n_models = len(ranking["datasets"]), len(ranking["mean_ranks"])
        return (
            f"There are too few {noun} to test: {n_datasets} data sets cannot separate "
            f"{n_models} models."
        )
    return f"No model is shown to be worse than {titles[first]}."
