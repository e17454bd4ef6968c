# Which task belongs to a job's wildcards, and which files it reads.
from qbench.support.own_code import own_files
from qbench.study.results.logs import cell_logs


def cell_files(task):
    return [task.search_record, task.trials, task.record, task.predictions]


def find_absent():
    """After a failure, and for `qbench report`, the closing jobs read only what is there."""
    if not wiring.request.only_rules:
        return set()
    paths = set()
    for task in plan.tasks:
        paths |= {task.split.record, task.split.table, *cell_logs(task).values()}
        if not task.recipe.is_ensemble:
            paths |= {*cell_files(task), task.inner_fits, task.weights}
    for dataset in plan.datasets.values():
        paths |= {dataset.subgroups_record, dataset.subgroups_table}
        if not wiring.request.allows("importance"):
            paths |= {
                dataset.importance_record,
                dataset.learning_curve_record,
                dataset.shift_record,
            }
    has = wiring.has if wiring.request.remote else lambda path: exists(str(path))
    return {str(path) for path in paths if not has(path)}


# Now, because `exists` cannot ask a storage plugin from inside an input function.
ABSENT = find_absent()


def data_of(wildcards):
    return DATA_TASKS[wildcards.data] if "data" in wildcards.keys() else dataset_of(wildcards).data


def dataset_of(wildcards):
    return plan.datasets[wildcards.dataset]


def split_of(wildcards):
    return pick_repeat(dataset_of(wildcards).splits, wildcards)


def cell_of(wildcards):
    return pick_repeat(dataset_of(wildcards).cells.get(wildcards.model, []), wildcards)


def pick_repeat(tasks, wildcards):
    repeat = int(wildcards.get("repeat", 0))
    if repeat >= len(tasks):
        raise WorkflowError(f"The study has no job for {dict(wildcards.items())}.")
    return tasks[repeat]


def needed(paths):
    # Input functions are the first to run once the DAG exists, so each of them comes here.
    wiring.on_dag()
    return [str(path) for path in dict.fromkeys(paths)]


def finished(paths):
    return [path for path in needed(paths) if path not in ABSENT]


def users_files(paths):
    """Their content is in the keys, so their dates must not rerun a job."""
    names = [str(path) for path in paths if path.exists()]
    # Snakemake would read a brace as a wildcard, and has no way to escape it.
    return [ancient(local(name)) for name in names if "{" not in name]


def users_code(import_paths):
    if not wiring.snakemake.shares_files() or wiring.request.stored_plan:
        return []
    return [file for path in import_paths if path for file in code_of(path)]


@cache
def code_of(import_path):
    return users_files(own_files(import_path).values())


def source_files(wildcards):
    return files_of(data_of(wildcards))


def files_of(task):
    own = filter(None, [task.source.path and task.source.file, task.source.test_file])
    return needed([task.download_record] if task.needs_download else []) + users_files(own)


def files_to_divide(wildcards):
    split = split_of(wildcards)
    return source_files(wildcards) + needed([split.record, split.table])


def data_files(wildcards):
    data = dataset_of(wildcards).data
    return needed([data.record, data.arrays])


def training_files(wildcards):
    task = cell_of(wildcards)
    backbone = [task.backbone.record, task.backbone.weights] if task.backbone else []
    first = cell_files(task.first_variant) if task.first_variant else []
    paths = needed([task.split.record, task.split.table, *backbone]) + finished(first)
    return data_files(wildcards) + paths + users_code([task.recipe.estimator])


def results_of(dataset):
    paths = [path for split in dataset.splits for path in (split.record, split.table)]
    return finished(paths + [path for task in dataset.tasks for path in cell_files(task)])


def unless_left_out(tasks, name):
    """A cell that has finished without such a file must not be trained again for it."""
    paths = {getattr(task, name): task.record for task in tasks}
    return finished(path for path in paths if wiring.has(path) or not wiring.has(paths[path]))


def files_to_combine(wildcards):
    dataset = dataset_of(wildcards)
    members = [task for model in dataset.trained_models for task in dataset.cells[model]]
    paths = [path for task in members for path in (task.split.record, *cell_files(task))]
    return finished(paths) + unless_left_out(members, "inner_fits")


def files_to_finalize(wildcards):
    dataset, task = dataset_of(wildcards), cell_of(wildcards)
    members = dataset.trained_models if task.recipe.is_ensemble else []
    tasks = [task, *(dataset.cells[model][0] for model in members)]
    paths = finished(path for own in tasks for path in cell_files(own))
    paths += finished(own.backbone.weights for own in tasks if own.backbone)
    return training_files(wildcards) + paths


def files_to_score(wildcards):
    dataset = dataset_of(wildcards)
    code = [entry.estimator for entry in dataset.calibrators]
    code += [metric.function for metric in dataset.scoring.extra]
    paths = results_of(dataset) + unless_left_out(dataset.tasks, "inner_fits") + users_code(code)
    paths += finished([dataset.subgroups_record, dataset.subgroups_table] * dataset.has_subgroups)
    return paths + logs_of(dataset.tasks)


def logs_of(tasks):
    """A log says why its job left no result. Only the run after a failure has such jobs."""
    failed = tasks if wiring.request.only_rules else []
    return finished(log for task in failed for log in cell_logs(task).values())


def files_to_shuffle(wildcards):
    dataset = dataset_of(wildcards)
    code = users_code(task.recipe.estimator for task in dataset.tasks)
    return data_files(wildcards) + scored_results(wildcards) + code


def files_to_shift(wildcards):
    dataset = dataset_of(wildcards)
    paths = files_to_shuffle(wildcards) + unless_left_out(dataset.tasks, "inner_fits")
    paths += users_code(entry.estimator for entry in dataset.calibrators)
    paths += source_files(wildcards) if dataset.data.source.kind == "images" else []
    if dataset.data.source.input == "images":
        trained = (task for task in dataset.tasks if not task.recipe.is_ensemble)
        paths += unless_left_out(trained, "weights")
    return paths + (files_of(dataset.foreign) if dataset.foreign else [])


def further_scores(wildcards):
    """The importance of the columns, the learning curve, and the scores under shift."""
    datasets = [dataset_of(wildcards)] if wildcards else plan.datasets.values()
    paths = [dataset.importance_record for dataset in datasets if dataset.importance]
    paths += [dataset.learning_curve_record for dataset in datasets if dataset.learning_curve]
    return finished(paths + [dataset.shift_record for dataset in datasets if dataset.shift])


def scored_results(wildcards):
    """The scores and the results behind them: of the job's data set, or else of all."""
    datasets = [dataset_of(wildcards)] if wildcards else plan.datasets.values()
    return [path for dataset in datasets for path in (str(dataset.record), *results_of(dataset))]


def drawn_files(wildcards):
    paths = []
    for name in plan.datasets:
        paths.append(contents.figures_record(plan.folder, name))
        paths.append(contents.model_figures(plan.folder, name))
        paths += [contents.figure_files(plan.folder, f"{name}/{f}")[0] for f in contents.FIGURES]
    return needed(paths)


def published_files(wildcards):
    """The verdicts, figures and report. `qbench track` takes those that follow from the scores."""
    names = [f"{dataset}/{figure}" for dataset in plan.datasets for figure in contents.FIGURES]
    names += contents.study_figures(plan)
    paths = [contents.figure_files(plan.folder, name)[0] for name in names]
    paths += [plan.record("aggregate"), plan.record("report"), *drawn_files(wildcards)]
    whole_study = "report.html", "metrics.csv", "verdicts.json", "study.yaml"
    paths = needed(paths + [plan.folder / name for name in whole_study])
    if wiring.request.allows("report"):
        return paths
    scored = {name: dataset.record.stat().st_mtime for name, dataset in plan.datasets.items()}

    def is_current(path):
        # Files count only with their record. That of the figures is named after its data set.
        scores_date = scored.get(path.stem, max(scored.values()))
        return path.exists() and (path.suffix != ".json" or path.stat().st_mtime >= scores_date)

    return [path for path in paths if is_current(Path(path))]


def weights_to_log(wildcards):
    images = [task for task in plan.tasks if plan.model_entries[task.model].input == "images"]
    return unless_left_out(images, "weights")


def all_results(wildcards):
    """Name the intermediate files too, or Snakemake would not replace a deleted one."""
    paths = list(map(plan.record, plan.keys))
    if not wiring.request.only_rules:
        paths += [dataset.all_splits.with_suffix(".json") for dataset in plan.datasets.values()]
    # Where qbench can read the records, it has seen to the cells' files already.
    cells = [] if wiring.reads_results else scored_results(None)
    return needed(paths) + cells + further_scores(None) + drawn_files(None)
