def published_files(wildcards):
    """The verdicts, figures and report. `qbench track` takes those that follow from the scores."""
    names = [f"{dataset}/{figure}" for dataset in plan.datasets for figure in contents.FIGURES]
    names += contents.study_figures(plan)
    paths = [path for name in names for path in contents.figure_files(plan.folder, name)]
    paths += [plan.record("aggregate"), plan.record("report"), *drawn_files(wildcards)]
    whole_study = "report.html", "metrics.csv", "verdicts.json", "study.yaml"
    paths = needed(paths + [plan.folder / name for name in whole_study])
    if not wiring.request.tracks_only:
        return paths
    scored = {name: dataset.record.stat().st_mtime for name, dataset in plan.datasets.items()}

    def is_current(path):
        # Files count only with their record. That of the figures is named after its data set.
        scores_date = scored.get(path.stem, max(scored.values()))
        return path.exists() and (path.suffix != ".json" or path.stat().st_mtime >= scores_date)

    return [path for path in paths if is_current(Path(path))]


rule track:
    input:
        plan=str(plan.record("plan")),
        scores=scored_results,
        published=published_files,
        weights=weights_to_log,
        models=saved_models,
    output:
        record=str(plan.record("track")),
    log:
        in_study("logs/track.log"),
    priority: AT_ONCE
    localrule: True  # MLflow has one writer, and compute nodes may not reach it
    conda:
        CPU_ENV
    resources:
        mem_mb=memory(needs.track),
        runtime=minutes(needs.track),
    params:
        folder=unrecorded(lambda wildcards: str(wiring.root)),
    message:
        "Copy the results to MLflow"
    script:
        "../scripts/track.py"
