"""qbench report"""

from qbench.cli import options


def report(
    folder: options.Folder = options.HERE, study: options.Study = None, cores: options.Cores = None
) -> None:
    """Build the report from whatever has finished. Nothing is trained."""
    from qbench.api.launch import build_report
    from qbench.cli.outcome import print_outcome
    from qbench.study.results.finished import find_study, opened

    with opened(find_study(folder, study)) as plan:
        build_report(plan, options.check_cores(cores) or "all")
        print_outcome(plan, folder)
