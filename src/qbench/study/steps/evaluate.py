"""The evaluate job: recalibrate, score and compare the stored predictions of one data set."""

from functools import partial
from itertools import chain
from operator import attrgetter
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from qbench.metrics.inputs import check_groups
from qbench.metrics.predictions import Predictions
from qbench.metrics.proper import row_brier
from qbench.metrics.sets import prediction_sets, score_sets, set_thresholds
from qbench.metrics.weights import normalised
from qbench.study.plan.keys import derive_seed, make_key
from qbench.study.plan.tasks import CellTask, DatasetPlan, JobFiles, SplitTask
from qbench.study.results.cells import CellResult, gather_evidence, read_cell
from qbench.study.results.predictions import FoldPredictions, Part
from qbench.study.results.records import (
    FoldDetails,
    RunRecord,
    ScoredCell,
    ScoresRecord,
    SplitRecord,
    SubgroupsRecord,
)
from qbench.study.training.calibration import recalibrate
from qbench.study.training.choice import InnerLosses, choose, inner_losses, inner_variants
from qbench.study.training.folds import merge_small_folds
from qbench.support import progress
from qbench.support.errors import blamed_on
from qbench.support.forks import map_in_forks
from qbench.verdicts.assessing.assessment import assess
from qbench.verdicts.assessing.centres import by_centre
from qbench.verdicts.assessing.decisions import by_threshold
from qbench.verdicts.assessing.subgroups import Subgroups
from qbench.verdicts.contrasts import CHOICE, INNER_FITS, RECALIBRATED, contrast, recalibration
from qbench.verdicts.event import find_event
from qbench.verdicts.losses import ByScore, Judge, Losses, ScoredRows
from qbench.verdicts.options import RAW
from qbench.verdicts.outputs import MODEL_COST
from qbench.verdicts.scoring import mean_scores, score, without_nan
from qbench.verdicts.shapes import Assessment, Choice, Scores
from qbench.verdicts.stakes import Matrix, check_stakes

# All other details of a fold are numbers, which metrics.csv averages.
NOT_AVERAGED = {"fold", "setting", "params", "n_features", "history", "costs"}
OF_THE_SEARCH = {"n_trials", "search_seconds", "search_cpu_seconds"}
SET_COVERAGE = 0.9
# Arguments of prediction that only add a device's errors to an exact model.
SIMULATED = {"shots", "noise"}

# Some probabilities of the test rows: for each repeat, and in it for each fold.
ByFold = list[list[NDArray]]
Results = dict[str, CellResult]


class _Repeat:
    """What all models share in one repeat."""

    def __init__(self, split: SplitTask, files: JobFiles, folds: list[FoldPredictions]) -> None:
        columns = ["row", "group", *["centre"] * bool(split.data.source.centres)]
        table = pd.read_parquet(files[split.table], columns=columns)
        table = table.drop_duplicates("row").set_index("row")
        self.tested, y, _, weights = Part.join([fold.test for fold in folds])
        # The groups of all rows, and the centres of the test rows.
        self.groups, self.centres = table["group"], table.loc[self.tested].get("centre")
        numbers = np.repeat(range(len(folds)), [len(fold.test.y) for fold in folds])
        numbers = numbers if self.centres is None else merge_small_folds(numbers)
        # Without the model's name: all models get the same resamples.
        self.seed = derive_seed(split.seed, split.data.name, split.repeat, "resamples")
        units = self.groups.loc[self.tested].to_numpy()
        units = self.tested if np.ptp(units) == 0 else units  # within one group, only the rows vary
        self.rows = ScoredRows(y, numbers, units, normalised(weights))

    def pool(self, by_fold: list[NDArray], positive: int, costs: Matrix | None) -> Predictions:
        y, groups = self.rows.y, check_groups(self.rows.groups, len(self.tested))
        proba, weights = np.concatenate(by_fold), self.rows.sample_weight
        return Predictions(y, proba, self.seed, groups, positive, costs, weights)

    def score_sets(self, held_out: list[Part], tested: list[NDArray]) -> Scores:
        """Each fold's inner predictions give the thresholds for its test rows."""
        limits = [set_thresholds(y, p, [SET_COVERAGE], w)[0] for _, y, p, w in held_out]
        scores: Scores = {}
        for prefix, per_class in (("", False), ("class_", True)):
            sets = [prediction_sets(*own, per_class) for own in zip(tested, limits, strict=True)]
            found = score_sets(self.rows.y, np.concatenate(sets), self.rows.sample_weight)
            scores |= {prefix + name: value for name, value in found.items()}
        return scores


class _Scored(NamedTuple):
    """One model. Its test probabilities and their Brier scores are by calibrator."""

    cell: ScoredCell
    tested: dict[str, ByFold]
    briers: dict[str, Losses]
    inner: list[list[InnerLosses]]


class _Scorer:
    """Fills in a data set's record, from the `results` of the models that finished."""

    def __init__(
        self, plan: DatasetPlan, files: JobFiles, record: ScoresRecord, results: Results
    ) -> None:
        assert record.dataset is not None
        self._plan, self._files, self._record, self._results = plan, files, record, results
        self._classes = record.dataset["classes"]
        longest = max(results.values(), key=lambda result: len(result.runs))
        splits = enumerate(plan.splits[: len(longest.runs)])
        self._repeats = [_Repeat(split, files, longest.folds(r)) for r, split in splits]
        rows, seed = [repeat.rows for repeat in self._repeats], self._repeats[0].seed
        use = plan.scoring, record.positive, record.costs
        self._judge = Judge.of(rows, len(self._classes), seed, *use)
        self._offered = _without_simulated([result.tasks[0] for result in results.values()])
        self._scored: dict[str, _Scored] = {}
        # Of the raw models, and of the choices among them.
        self._losses: dict[str, ByScore] = {}

    def fill_in(self, n_processes: int) -> None:
        plan, record, results = self._plan, self._record, self._results
        scored = map_in_forks(self._score, list(results.items()), n_processes)
        for model, found in zip(results, scored, strict=True):
            self._scored[model], record.cells[model] = found, found.cell
            self._losses[model] = self._judge.losses(list(map(np.concatenate, found.tested[RAW])))
            progress.step(f"{plan.name}: scored model {len(self._scored)} of {len(results)}")
        if new_models := [model for model in results if model != plan.baseline]:
            record.choice = self._choose(new_models)
        scores = {model: record.cells[model].assessed[RAW]["scores"] for model in results}
        best = plan.scoring.ranked_by.ranked(scores)[0]
        briers = {model: own.briers for model, own in self._scored.items()}
        record.contrasts = contrast(self._losses, self._judge, best, plan.baseline)
        alternatives = [c for c in record.contrasts["choice"] if c["model"] in self._offered]
        record.contrasts["choice"] = alternatives
        record.contrasts["recalibration"] = recalibration(briers, self._judge)
        record.n_independent = len(np.unique(self._repeats[0].rows.groups))
        if record.choice and (evidence := gather_evidence(record, plan.scoring)):
            self._score_as_used(dict(map(evidence.chosen, results)))

    def _score(self, model: str, result: CellResult) -> _Scored:
        plan, classes = self._plan, self._classes
        stored = [result.folds(repeat) for repeat in range(len(result.runs))]
        tested = {RAW: [[fold.test.proba for fold in folds] for folds in stored]}
        assessed = {RAW: assess(self._pool(tested[RAW]), plan.scoring)}
        for entry in plan.calibrators:
            with blamed_on(f"The calibrator {entry.name} failed on {model}"):
                mapped = [[recalibrate(entry, fold, classes) for fold in r] for r in stored]
            tested[entry.name] = [[proba for proba, _ in repeat] for repeat in mapped]
            assessed[entry.name] = assess(self._pool(tested[entry.name]), plan.scoring)
            warned = {note for _, notes in chain(*mapped) for note in notes}
            assessed[entry.name]["warnings"] = sorted(warned)
        cross = partial(inner_variants, entries=plan.calibrators, classes=classes)
        variants = [
            [cross(f.held_out, r.groups[f.held_out.rows].to_numpy(), seed=r.seed) for f in folds]
            for r, folds in zip(self._repeats, stored, strict=False)
        ]
        for name, own in tested.items():
            if all(name in fold for fold in chain(*variants)):
                held_out = [[fold[name] for fold in folds] for folds in variants]
                _add(assessed[name], list(map(_Repeat.score_sets, self._repeats, held_out, own)))
        cell = ScoredCell(
            status="ok",
            reason=result.reason,
            cut_key=make_key([run.finished for run in result.runs]) if result.reason else "",
            versions=[run.versions for run in result.runs],
            folds=self._add_training(assessed[RAW], result.runs, stored),
            assessed=assessed,
            weights=result.runs[0].weights,
            resampled=any(run.resampled for run in result.runs),
        )
        means = [[np.mean(fold.by_inner_fit, axis=0) for fold in folds] for folds in stored]
        briers = {
            name: [row_brier(rows.y, rows.proba) for rows in self._pool(own)]
            for name, own in (tested | {INNER_FITS: means}).items()
        }
        primary = partial(self._judge.row_losses, plan.scoring.primary)
        inner = [[inner_losses(fold, primary) for fold in folds] for folds in variants]
        return _Scored(cell, tested, briers, inner)

    def _add_training(
        self, raw: Assessment, runs: list[RunRecord], stored: list[list[FoldPredictions]]
    ) -> list[Scores]:
        """Add what describes the model's own training to its scores. Return each fold's scores."""
        training, by_fold = [], []
        for run, folds in zip(runs, stored, strict=True):
            details = list(map(_details, run.folds))
            search = run.model_dump(include=OF_THE_SEARCH, exclude_none=True)
            search["n_folds"] = len(details)
            training.append(mean_scores(details) | search | _validated(folds))
            for fold, own in zip(folds, details, strict=True):
                _, y, proba, weights = fold.test
                rows = Predictions(
                    y, proba, 0, None, self._record.positive, None, normalised(weights)
                )
                tested = score(rows, self._plan.scoring)
                by_fold.append(without_nan(tested | _validated([fold]) | own))
        _add(raw, training)
        return by_fold

    def _choose(self, new_models: list[str]) -> Choice:
        choice, self._losses[CHOICE] = self._choose_among(new_models)
        if (baseline := self._plan.baseline) and baseline in self._scored:
            choice["baseline"], losses = self._choose_among([baseline])
            # It is judged as it is used, unless it wins.
            choice["calibrators"][baseline] = RAW
            if choice["baseline"]["calibrators"][baseline] != RAW and self._judge.primary != "auc":
                self._losses[RECALIBRATED] = losses
        trained = [r.runs[0] for m, r in self._results.items() if m in self._plan.trained_models]
        if (first := min(trained, key=attrgetter("started")).primary) != self._judge.primary:
            choice["first_primary"] = first
        return choice

    def _choose_among(self, models: list[str]) -> tuple[Choice, ByScore]:
        """Choose in each outer fold and test that choice. Then choose the same way on all folds."""
        n_repeats = min(len(own.inner) for own in self._scored.values())
        # By name, and an ensemble last: it wins no tie with its only member.
        order = sorted(models, key=lambda model: (model not in self._plan.trained_models, model))
        inner = {model: self._scored[model].inner[:n_repeats] for model in order}
        offered = [model for model in order if model in self._offered]
        picks, tested = [], [list[NDArray]() for _ in range(n_repeats)]
        for repeat, fold in np.ndindex(n_repeats, len(inner[order[0]][0])):
            model, names = choose({m: [inner[m][repeat][fold]] for m in offered})
            name = names[model]
            picks.append({"repeat": repeat, "fold": fold, "model": model, "calibrator": name})
            tested[repeat].append(self._scored[model].tested[name][repeat][fold])
        repeats = self._pool(tested)
        scores = assess(repeats, self._plan.scoring)["scores"]

        pooled = {model: list(chain(*own)) for model, own in inner.items()}
        # An ensemble whose final weights leave one member is just that member.
        distinct = [m for m in offered if len(self._scored[m].cell.weights) != 1]
        model, names = choose({m: pooled[m] for m in distinct})[0], choose(pooled)[1]
        choice = Choice(model=model, calibrators=names, folds=picks, scores=scores)
        if (centres := self._repeats[0].centres) is not None:
            # Each centre has what was chosen without it.
            choice["centres"] = by_centre(repeats, centres, self._judge.threshold)
        return choice, self._judge.losses([rows.proba for rows in repeats])

    def _score_as_used(self, calibrators: dict[str, str]) -> None:
        """The large tables, by threshold and by subgroup, have only each model's calibrator."""
        plan, files, subgroups = self._plan, self._files, None
        if plan.has_subgroups:
            if found := SubgroupsRecord.current(plan.subgroups_record, plan.subgroups_key, files):
                labels = pd.read_parquet(files[plan.subgroups_table])
                tested = [labels.iloc[repeat.tested] for repeat in self._repeats]
                subgroups = Subgroups(tested, found.time, found.group)
                self._record.subgroups = subgroups.found
            else:
                self._record.status = "incomplete"
        for number, (model, own) in enumerate(self._scored.items(), 1):
            repeats = self._pool(own.tested[name := calibrators[model]])
            if repeats[0].is_binary:
                own.cell.assessed[name]["diagrams"]["by_threshold"] = by_threshold(repeats)
            if subgroups:
                subgroups.add(model, repeats, self._classes, plan.scoring)
                progress.step(f"{plan.name}: subgroups of model {number} of {len(self._scored)}")

    def _pool(self, probabilities: ByFold) -> list[Predictions]:
        pairs = zip(self._repeats, probabilities, strict=False)
        return [repeat.pool(p, self._record.positive, self._record.costs) for repeat, p in pairs]


def evaluate(plan: DatasetPlan, files: JobFiles, n_processes: int = 1) -> None:
    splits = (SplitRecord.current(split.record, split.key, files) for split in plan.splits)
    first = next(filter(None, splits), None)
    classes = first.dataset["classes"] if first else []
    event = find_event(classes, (plan.positive or plan.default_positive) if first else None)
    results = {model: read_cell(tasks, files) for model, tasks in plan.cells.items()}
    record = ScoresRecord(
        key=plan.key,
        status="incomplete" if any(r.status == "failed" for r in results.values()) else "ok",
        dataset=first.dataset if first else None,
        method=first.method if first else None,
        n_independent=0,
        cells={m: ScoredCell(status=r.status, reason=r.reason) for m, r in results.items()},
        contrasts={},
        positive=event.place,
        costs=check_stakes(plan.costs, event) if plan.costs and first else None,
        baseline=plan.baseline,
        hashes=first.hashes if first else {},
    )
    if finished := {model: result for model, result in results.items() if result.status == "ok"}:
        _Scorer(plan, files, record, finished).fill_in(n_processes)
    record.write(files[plan.record])


def _without_simulated(tasks: list[CellTask]) -> set[str]:
    """The models to choose from. Beside its exact variant, one with errors could win by luck."""
    exact = [t for t in tasks if not any(map(t.recipe.params.get, SIMULATED & {*t.at_prediction}))]
    sweeps = {task.variant_of for task in exact}
    return {task.model for task in exact + [t for t in tasks if t.variant_of not in sweeps]}


def _details(fold: FoldDetails) -> Scores:
    costs = {MODEL_COST + name: cost for name, cost in fold.costs.items()}
    details = fold.model_dump(exclude=NOT_AVERAGED, exclude_none=True) | costs
    return {name: float(value) for name, value in details.items()}


def _validated(folds: list[FoldPredictions]) -> Scores:
    return {"accuracy_validation": Part.join([fold.held_out for fold in folds]).accuracy()}


def _add(assessment: Assessment, by_repeat: list[Scores]) -> None:
    assessment["scores"] |= mean_scores(by_repeat)
    for scores, extra in zip(assessment["repeats"], by_repeat, strict=True):
        scores |= without_nan(extra)
