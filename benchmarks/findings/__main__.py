"""Write the tables and figures of docs/findings.md, and the README's headline.

./run python -m benchmarks.findings

It reads the stored scores, which rebuild.py makes.
"""

from benchmarks.findings.figures import all_figures
from benchmarks.findings.pages import PAGES, filled
from benchmarks.findings.suite import REFERENCES, Suite
from qbench.report.figures import style

suite = Suite()
for page in PAGES:
    page.write_text(filled(page, suite), encoding="utf-8")
    print(f"Wrote {page}")
with style.applied():
    for name, figure in all_figures(suite):
        figure.savefig(path := REFERENCES.with_name(f"{name}.png"), dpi=style.PNG_DPI)
        print(f"Wrote {path}")
