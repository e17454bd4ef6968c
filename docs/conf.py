"""Build the manual as a site: ./run sphinx-build -W docs build/docs"""

import re
import sys
from importlib.metadata import version as installed_version
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent))

project = "qbench"
release = installed_version("qbench")
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "from_code"]

html_theme = "furo"
html_title = "qbench"
html_show_copyright = False
html_copy_source = False
html_static_path = ["static"]
html_css_files = ["tables.css"]

# The same anchors as on a code host.
myst_heading_anchors = 3
toc_object_entries_show_parents = "hide"

default_role = "code"
autodoc_typehints = "none"
autodoc_member_order = "bysource"
# As :ivar: fields, `classes_` would lose its underscore, and `a, b` its first name.
napoleon_custom_sections = [("Attributes", "params_style")]
napoleon_use_param = False
napoleon_use_rtype = False


def add_site_markup(app, page, source):
    """Add what only Sphinx needs, so that the Markdown stays plain on a code host."""
    # A Markdown file outside docs/ is no page of the site, so offer it as a file.
    text = re.sub(r"\]\((\.\./[^)#]+\.md)[^)]*\)", r"](path:\1)", source[0])
    text = text.replace("```snakemake", "```python")
    if page == "index":
        for group in text.split("\n## ")[1:]:
            if pages := re.findall(r"^- \[.+?\]\((.+?)\.md\)", group, re.MULTILINE):
                options = [":hidden:", f":caption: {group.splitlines()[0]}"]
                text = "\n".join([text, "```{toctree}", *options, "", *pages, "```"])
    source[0] = text


def setup(app):
    app.connect("source-read", add_site_markup)
