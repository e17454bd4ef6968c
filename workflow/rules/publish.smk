rule figures:
    input:
        plan=str(plan.record("plan")),
        scores=scored_results,
        further=further_scores,
    output:
        record=str(contents.figures_record(plan.folder, "{dataset}")),
        figures=for_report(figure_files, of_dataset(contents.FIGURES), "{dataset}"),
        # Which models have figures is known only when they have run.
        models=report(
            directory(str(contents.model_figures(plan.folder, "{dataset}"))),
            patterns=["{model}/{figure}.{format}"],
            category="{dataset}",
            subcategory="Models",
            labels={"model": "{model}", "name": "{figure}", "format": "{format}"},
        ),
        tables=for_report(
            contents.table_files, of_dataset(contents.dataset_tables(plan)), "{dataset}"
        ),
    log:
        in_study("logs/figures/{dataset}.log"),
    conda:
        ENV
    threads: CLOSING_PROCESSES
    resources:
        **asked_by("figures"),
    params:
        **given_to("figures", name=attrgetter("dataset"), formats=lambda _: FIGURE_FORMATS),
        n_processes=lambda wildcards, threads: threads,
    message:
        "Draw the figures of {wildcards.dataset}"
    script:
        "../scripts/step.py"


rule report:
    input:
        plan=str(plan.record("plan")),
        aggregate=str(plan.record("aggregate")),
        verdicts=in_study("verdicts.json"),
        scores=scored_results,
        further=further_scores,
        figures=drawn_files,
    output:
        record=str(plan.record("report")),
        page=report(in_study("report.html"), category="Study"),
        figures=for_report(figure_files, contents.study_figures(plan), "Study"),
        tables=for_report(contents.table_files, contents.study_tables(plan), "Study"),
    log:
        in_study("logs/report.log"),
    conda:
        ENV
    resources:
        **asked_by("report"),
    params:
        **given_to("report", formats=lambda _: FIGURE_FORMATS),
    message:
        "Write the report"
    script:
        "../scripts/step.py"


rule finalize:
    input:
        training=files_to_finalize,
        scores=in_study("scores/{dataset}.json"),
    output:
        # `update` keeps an earlier model if this job fails. The record lists the other files,
        # which depend on the model. Snakemake's backup of a whole folder does not survive a kill.
        record=update(in_study("models/{dataset}/{model}/model.json")),
        rows=update(in_study("models/{dataset}/{model}/training.npz")),
    log:
        in_study("logs/finalize/{dataset}/{model}.log"),
    wildcard_constraints:
        # A storage plugin would not copy those other files.
        model=NOTHING if wiring.snakemake.uses_storage() else model_pattern(),
    conda:
        ENV
    threads: threads_of
    resources:
        **asked_by("finalize"),
    params:
        **given_to("finalize", dataset_of, model=attrgetter("model")),
    message:
        "Fit the final {wildcards.model} on all of {wildcards.dataset}"
    script:
        "../scripts/step.py"
