"""Hand over a study's final model. The workflow fits and saves it when it is first asked for."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

from qbench.api.options import ChoiceInFolder, PathLike
from qbench.data.description import Description
from qbench.saved.finalize import is_current, is_saved
from qbench.saved.model import SavedModel
from qbench.saved.spec import SPEC, ModelRecord, Origin, Spec
from qbench.saved.versions import describe_version, find_version, home_of, later_versions
from qbench.study.migration.superseded import why_in_doubt
from qbench.study.plan.keys import version_of
from qbench.study.plan.planning import Plan
from qbench.study.plan.tasks import IN_PLACE, CellTask, DatasetPlan, DataTask, SplitTask
from qbench.study.results.cells import gather_evidence
from qbench.study.results.finished import PLAN_FILE, choose, find_study, opened, read_plan
from qbench.study.results.records import Record, ScoresRecord, listed_sizes
from qbench.study.training.forms import may_take_frame
from qbench.support import progress
from qbench.support.errors import QbenchError
from qbench.support.files import folder_name
from qbench.support.objects.trust import SUFFIX, pickles_in, require_trust, trust_files
from qbench.support.own_code import own_code_hashes, package_hashes, stored_files
from qbench.verdicts.judgement import Evidence, is_useless, shown_fault
from qbench.verdicts.options import RAW
from qbench.verdicts.wording.sentences import no_model_is_useful
from qbench.verdicts.wording.words import direction_in_words, name_variant

RUN_AGAIN = "Run the study again."


@dataclass(frozen=True)
class Chosen:
    """A model and calibrator of a study, before the model is fitted or loaded.

    Use it only while its study is `opened`.
    """

    plan: Plan
    dataset: DatasetPlan
    description: Description
    evidence: Evidence
    model: str
    calibrator: str
    # The folder of a version after the first.
    updated: Path | None = None

    def in_version(self, wanted: int | None, calibrator: str | None) -> "Chosen":
        """By default the latest. `calibrator` is the one that the user named, if any."""
        home = self.dataset.model_folder(self.model).absolute()
        records = (ModelRecord.find(f / SPEC) for f in (home, *later_versions(home).values()))
        record = next(filter(None, records), None)
        if record and not is_current(record, self.dataset, self.model, self.evidence):
            if later_versions(home):
                progress.announce(
                    f"Warning: the study has changed since {self.model} was updated, so it starts "
                    "again at version 1. Run `qbench update` again with the new rows."
                )
            if wanted in (None, 1):
                return self
            raise QbenchError(f"--version: {self.model} has only version 1.")
        if (folder := find_version(home, wanted)) == home:
            return self
        return replace(self, updated=folder, calibrator=_updated(Spec.read(folder), calibrator))

    @property
    def folder(self) -> Path:
        return self.updated or self.dataset.model_folder(self.model)

    @property
    def parts(self) -> list[str]:
        """The model, and an ensemble's members."""
        return [self.model, *self.evidence.ensembles.get(self.model, ())]

    def origin(self) -> Origin:
        return Origin.of(self.dataset, self.model, self.evidence, IN_PLACE)

    def load(self) -> SavedModel:
        """Return the final model, and warn if the study found fault with it."""
        self.save()
        self.warn_of_faults()
        return SavedModel.load(self.folder)

    def input_description(self) -> Description:
        """How to read new rows. Only the saved model knows whether it takes the user's frame."""
        if self.updated or any(may_take_frame(self.dataset.cells[m][0]) for m in self.parts):
            self.save()
            return Spec.read(self.folder).description
        return self.description

    def save(self) -> None:
        """Fit the final model, unless it is saved already."""
        folder = self.folder
        if self.updated or is_saved(self.dataset, self.model, self.evidence, folder):
            return require_trust(pickles_in(folder))
        from qbench.api.launch import save_model  # not above: a saved model needs no Snakemake

        self.check_unchanged()
        progress.announce(f"Fitting {self.model} as the final model. This happens once.")
        save_model(self.plan, folder / SPEC)
        # The job has noted them too, unless the home folder cannot be written.
        trust_files(file for file in listed_sizes(folder / SPEC) if file.suffix == SUFFIX)
        progress.announce(f"Saved, with its training rows, in {folder.absolute()}")

    def check_unchanged(self) -> None:
        """The final model must be the one that the study judged."""
        dataset, packages = self.dataset, self.plan.packages
        for task in (dataset.cells[model][0] for model in self.parts):
            for step in (dataset.data, task.split, task):
                require_current(step)
            if not task.recipe.is_ensemble and version_of(task.recipe.estimator) > task.version:
                progress.announce(
                    f"Warning: the study tested an earlier version of {task.model}, and the final "
                    "model is fitted with today's. Run the study again for scores that describe it."
                )
            for path in (task.recipe.estimator, *(c.import_path for c in dataset.calibrators)):
                require_trust(stored_files([path]))
                if not {*own_code_hashes(path)} <= {*task.own_code, *dataset.saved_model_code}:
                    raise QbenchError(f"{path} has been edited. {RUN_AGAIN}")
                if path in packages and package_hashes(path) != packages[path]:
                    raise QbenchError(f"An installed package of {path} has changed. {RUN_AGAIN}")

    def warn_of_faults(self) -> None:
        if doubt := why_in_doubt(self.plan, self.dataset):
            progress.announce(f"Warning: {doubt}")
        if is_useless(self.evidence):
            progress.announce(
                f"Warning: {no_model_is_useful(self.evidence)} These probabilities may tell you "
                "nothing."
            )
        if not self.updated and (fault := shown_fault(self.evidence, self.model, self.calibrator)):
            shown, kind = name_variant(self.model, self.calibrator), direction_in_words(fault)
            progress.announce(f"Warning: the study showed {shown} to be miscalibrated ({kind}).")


class InOwnFolder:
    """A saved model that is named by its folder. It answers as a `Chosen` does."""

    def __init__(self, folder: Path, choice: ChoiceInFolder) -> None:
        self.folder = find_version(folder, choice.get("version"), Spec.read(folder).version)
        self.spec = Spec.read(self.folder)
        check_against_study(home_of(folder))
        trust_files(pickles_in(folder) if choice.get("trust") else ())
        choose("model", choice.get("model"), [self.spec.model])
        names = [RAW, *(entry.name for entry in self.spec.calibrators)]
        named = choice.get("calibrator")
        wanted = _updated(self.spec, named) if self.spec.updates else named or self.spec.calibrator
        self.calibrator = choose("calibrator", wanted, names)
        self.description = self.spec.description

    def origin(self) -> Origin:
        if not self.spec.has_rows:
            fault = "was exported without its training rows, so there is nothing to compare with"
        elif self.spec.origin is None:
            fault = "does not say how its training rows were grouped"
        else:
            return self.spec.origin
        raise QbenchError(f"{self.folder} {fault}. Name the study's folder.")

    def input_description(self) -> Description:
        return self.description

    def load(self) -> SavedModel:
        require_trust(pickles_in(self.folder))
        return SavedModel.load(self.folder)


def _updated(spec: Spec, calibrator: str | None) -> str:
    """Say which version this is, and return its calibrator."""
    if calibrator not in (None, spec.calibrator):
        raise QbenchError(
            f"--calibrator: version {spec.version} of {spec.model} was made with "
            f"{spec.calibrator!r}, and has no other. For {calibrator!r}, add --version 1."
        )
    progress.announce(f"Note: {describe_version(spec)}")
    return spec.calibrator


def found_model(
    folder: PathLike, choice: ChoiceInFolder
) -> AbstractContextManager[Chosen | InOwnFolder]:
    """Nothing is fitted until `load`. So read new rows first, and a mistake shows at once."""
    if ((folder := Path(folder).expanduser()) / SPEC).exists():
        return nullcontext(InOwnFolder(folder, choice))
    return chosen_in(folder, choice)


@contextmanager
def chosen_in(folder: PathLike, choice: ChoiceInFolder) -> Iterator[Chosen]:
    """Choose a study's model, and let its paths start at the study's folder."""
    with opened(find_study(Path(folder), choice.get("study"))) as plan:
        if choice.get("trust"):
            trust_study(plan)
        calibrator = choice.get("calibrator")
        chosen = choose_model(plan, choice.get("dataset"), choice.get("model"), calibrator)
        yield chosen.in_version(choice.get("version"), calibrator)


def require_current(task: DataTask | SplitTask | CellTask) -> None:
    if not Record.current(task.record, task.key):
        raise QbenchError(f"{task.record.absolute()} is gone or changed. {RUN_AGAIN}")


def trust_study(plan: Plan) -> None:
    """Accept its stored estimators and its saved models, as they are now."""
    trust_files([*pickles_in(plan.folder / "models"), *stored_files(plan.import_paths)])


def choose_model(
    plan: Plan, dataset: str | None = None, model: str | None = None, calibrator: str | None = None
) -> Chosen:
    """Where a name is None, take the only data set, and the study's own choice."""
    data = plan.datasets[choose("dataset", dataset, list(plan.datasets))]
    record = ScoresRecord.current(data.record, data.key)
    evidence = gather_evidence(record, data.scoring) if record else None
    if record and not evidence and (reasons := {cell.reason for cell in record.cells.values()}):
        raise QbenchError(f"No model finished on {data.name}. {' '.join(sorted(reasons))}")
    if record is None or record.dataset is None or evidence is None:
        raise QbenchError(f"{data.name} has no current result. {RUN_AGAIN}")
    # The key "Our model" of `models` has become the name Our_model.
    if model and (plain := folder_name(model, model)) in evidence.ranked:
        model = plain
    name, default = evidence.chosen(model and choose("model", model, evidence.ranked))
    if model and not calibrator and is_saved(data, name, evidence, data.model_folder(name)):
        # A saved model keeps its calibrator.
        default = Spec.read(data.model_folder(name)).calibrator
    used = choose("calibrator", calibrator or default, [RAW, *(c.name for c in data.calibrators)])
    description = record.dataset
    if name == evidence.baseline:
        columns = description["baseline_column"]
        description = {**description, "columns": columns, "shape": [1], "texts": []}
    return Chosen(plan, data, description, evidence, name, used)


def check_against_study(folder: Path) -> None:
    """A folder in a study's `models` passes for the model that the study's report describes."""
    folder = folder.resolve()
    if folder.parts[-3:-2] != ("models",) or not (folder.parents[2] / PLAN_FILE).is_file():
        return
    results, (name, model) = folder.parents[2], folder.parts[-2:]
    plan, saved = read_plan(results / PLAN_FILE), ModelRecord.read(folder / SPEC)
    remedy = f"For the current model, name {results}."
    dataset = plan.datasets.get(name)
    if dataset and saved.data_key not in ("", dataset.data.key):
        raise QbenchError(
            f"{folder} was fitted on other data than its study has now. {remedy} To use this one "
            "all the same, copy its folder to a place outside the study."
        )
    if dataset and model in dataset.cells:
        record = results / dataset.record.relative_to(plan.folder)
        scores = ScoresRecord.current(record, dataset.key)
        evidence = gather_evidence(scores, dataset.scoring) if scores else None
        if evidence and model in evidence.assessed and is_current(saved, dataset, model, evidence):
            return
    progress.announce(
        f"Warning: {folder} is from an earlier run. The study's data or settings have changed "
        f"since, so its report does not describe this model. {remedy}"
    )
