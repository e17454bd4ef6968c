"""Sphinx checks the links between the manual's pages. These tests check those from outside."""

import re

import pytest
from support import ROOT

FOLDERS = ("src", "workflow", "studies", "profiles", "envs", "benchmarks", "tests")


def leads_somewhere(folder, link):
    path, _, anchor = link.partition("#")
    if not (file := folder / path).exists() or not anchor:
        return file.exists()
    headings = re.findall(r"^#+ (.*)", file.read_text(encoding="utf-8"), re.MULTILINE)
    return anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]


@pytest.mark.parametrize(
    ("link", "found"),
    [("docs/data.md#what-it-cannot-find", True), ("docs/data.md#no", False), ("no.md", False)],
)
def test_a_broken_link_is_noticed(link, found):
    assert leads_somewhere(ROOT, link) == found


@pytest.mark.parametrize("name", ["README.md", "CHANGELOG.md", "docs/tutorial.ipynb"])
def test_the_links_of_a_file_outside_the_site_lead_somewhere(name):
    file = ROOT / name
    links = re.findall(r"\]\((?!https?:)([^)]+)\)", file.read_text(encoding="utf-8"))
    assert links
    assert [link for link in links if not leads_somewhere(file.parent, link)] == []


def test_the_code_names_only_pages_that_exist():
    patterns = [f"{folder}/**/*.{kind}" for folder in FOLDERS for kind in ("py", "yaml", "smk")]
    files = [file for pattern in [*patterns, "config.yaml"] for file in ROOT.glob(pattern)]
    broken = [
        f"{file.relative_to(ROOT)}: {link}"
        for file in files
        if not {"fixtures", "docs"} & set(file.relative_to(ROOT).parts)
        for link in re.findall(r"docs/[\w-]+\.md(?:#[\w-]+)?", file.read_text(encoding="utf-8"))
        if not leads_somewhere(ROOT, link)
    ]
    assert broken == []
