"""The sentences on the ranks across data sets."""

from typing import Any

from qbench.verdicts.options import COMPARED
from qbench.verdicts.wording.words import Titles, list_titles


def describe_ranking(ranking: dict[str, Any], titles: Titles, noun: str) -> list[str]:
    ranks, n_datasets = ranking["mean_ranks"], len(ranking["datasets"])
    first = next(iter(ranks))
    leaders = [model for model in ranks if ranks[model] == ranks[first]]
    sentences = [
        f"Across {n_datasets} data sets, {list_titles(leaders, titles)} "
        f"{'has' if len(leaders) == 1 else 'have'} the best mean rank by "
        f"{COMPARED[ranking['primary']].noun} ({ranks[first]:.1f} of {len(ranks)})."
    ]
    if beaten := [p["other"] for p in ranking["pairs"] if p["differ"] and p["model"] == first]:
        conclusion = f"{titles[first]} is shown to be better than {list_titles(beaten, titles)}."
    elif ranking["can_differ"]:
        conclusion = f"No model is shown to be worse than {titles[first]}."
    else:
        why = f"{n_datasets} data sets cannot separate {len(ranks)} models"
        conclusion = f"There are too few {noun} to test: {why}."
    sentences.append(conclusion)
    if ranking["left_out"]:
        left_out = list_titles(ranking["left_out"], titles)
        sentences.append(f"Failed or not run on at least one data set, so not ranked: {left_out}.")
    return sentences
