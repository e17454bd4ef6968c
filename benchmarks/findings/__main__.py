"""Write the tables and figures of docs/findings.md, and the README's headline.

./run python -m benchmarks.findings

It reads the stored scores, which rebuild.py makes, and the summary that tabarena.py makes.
"""

from benchmarks.findings.figures import calibration
from benchmarks.findings.pages import PAGES, filled
from benchmarks.findings.suite import FOLDER, Suite
from qbench.report.figures import style

suite = Suite()
for page in PAGES:
    page.write_text(filled(page, suite), encoding="utf-8")
    print(f"Wrote {page}")
with style.applied():
    calibration(suite).savefig(path := FOLDER / "calibration.png", dpi=style.PNG_DPI)
print(f"Wrote {path}")
