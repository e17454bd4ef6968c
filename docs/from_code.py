"""Sphinx directives that write the reference from the code."""

import inspect
import json
import re
from importlib import import_module
from pkgutil import resolve_name
from types import NoneType, UnionType
from typing import Annotated, Literal, Union, get_args, get_origin

import yaml
from docutils import nodes
from pydantic import BaseModel
from sphinx.pycode import ModuleAnalyzer
from sphinx.util import logging
from sphinx.util.docutils import SphinxDirective
from typer.main import get_command

from qbench.cli.main import app
from qbench.study.config.entries import Config
from qbench.study.config.home import HOME

LOG = logging.getLogger(__name__)
# `base` is resolved before an entry is validated, so these classes have no field for it.
TAKE_A_BASE = ("DatasetEntry", "ModelEntry")


def table(headings, rows):
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) for line in lines)


def sentence(words):
    """Comments and help texts are plain text, and may point to a page that the reader is on."""
    words = re.sub(r" \(docs/[^)]*\)", "", " ".join(words.split()))
    words = re.sub(r"(`[^`]*`)|--[a-z-]+", lambda part: part[1] or f"`{part[0]}`", words)
    return words.replace("<", r"\<")


class Commands(SphinxDirective):
    """A section for each command, with its help text and its options."""

    def run(self):
        sections = []
        for name, command in get_command(app).commands.items():
            context = command.make_context(name, [], resilient_parsing=True)
            usage = " ".join(["qbench", name, *command.collect_usage_pieces(context)])
            records = [parameter.get_help_record(context) for parameter in command.params]
            rows = [[f"`{flag}`", sentence(words)] for flag, words in filter(None, records)]
            text = f"`{usage}`\n\n{sentence(command.help)}\n\n"
            section = nodes.section(ids=[f"qbench-{name}"])
            section += nodes.title(text=f"qbench {name}")
            section += self.parse_text_to_nodes(
                text + table(["Option", "Meaning"], rows) * bool(rows)
            )
            sections.append(section)
        return sections


def yaml_comments(text):
    """Each dotted key's comments: the one on the line above it, and the one after it."""
    comments, block, above = {}, "", ""
    for line in text.splitlines():
        if found := re.match(r"( *)(\w+):[^#]*(?:# (.*))?", line):
            indent, key, comment = found.groups()
            block = block if indent else key
            comments[f"{block}.{key}" if indent else key] = " ".join(filter(None, [above, comment]))
        above = line.strip().removeprefix("# ") if line.strip().startswith("#") else ""
    return comments


def field_comment(settings, name):
    """A field's description, or the `#:` comment that it has in its class or in a base."""
    for owner in settings.__mro__[: settings.__mro__.index(BaseModel)]:
        comments = ModuleAnalyzer.for_module(owner.__module__).find_attr_docs()
        if lines := comments.get((owner.__name__, name)):
            return " ".join(lines)
    return settings.model_fields[name].description


def choices(annotation):
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    if get_origin(annotation) in (Union, UnionType, Annotated):
        return [
            one for part in get_args(annotation) if part is not NoneType for one in choices(part)
        ]
    return []


def as_yaml(value):
    return "`" + json.dumps(value).replace('"', "") + "`"


class Keys(SphinxDirective):
    """A table of a settings class's keys. For `Config`, it also reads config.yaml."""

    required_arguments = 1

    def run(self):
        settings = resolve_name(self.arguments[0])
        text = (HOME / "config.yaml").read_text(encoding="utf-8") if settings is Config else ""
        rows = list(self.rows(settings, "", yaml.safe_load(text) or {}, yaml_comments(text)))
        if settings.__name__ in TAKE_A_BASE:
            rows.append(["`base`", "", "the built-in entry to start from, under another name"])
        rows.sort(key=lambda row: row[0] != "`name`")
        return self.parse_text_to_nodes(table(["Key", "Default", "Meaning"], rows))

    def rows(self, settings, prefix, defaults, comments):
        for name, field in settings.model_fields.items():
            key = prefix + name
            if isinstance(defaults.get(name), dict):
                yield from self.rows(field.annotation, f"{key}.", defaults[name], comments)
                continue
            words = comments.get(key) or field_comment(settings, name)
            if not words:
                LOG.warning(
                    f"{settings.__name__}.{name} needs a `#:` comment.",
                    location=self.get_location(),
                )
                continue
            default = defaults.get(name, None if field.is_required() else field.default)
            empty = default in (None, "", [], {}) or isinstance(default, BaseModel)
            # config.yaml's own comments name the other values.
            values = [] if comments.get(key) else choices(field.annotation)
            listed = f". Values: {', '.join(map(as_yaml, values))}" * bool(values)
            yield [f"`{key}`", "" if empty else as_yaml(default), sentence(words) + listed]


class Names(SphinxDirective):
    """The public names of a package, and any other classes that the content lists."""

    required_arguments = 1
    has_content = True

    def run(self):
        package = self.arguments[0]
        paths = [f"{package}.{name}" for name in import_module(package).__all__]
        lines = []
        for path in [*paths, *self.content]:
            found = resolve_name(path)
            if not inspect.isclass(found):
                lines += [f".. autofunction:: {path}", ""]
                continue
            lines.append(f".. autoclass:: {path}")
            if methods := documented_methods(found):
                lines.append(f"   :members: {', '.join(methods)}")
            lines.append("")
        return self.parse_text_to_nodes("\n".join(["```{eval-rst}", *lines, "```"]))


def documented_methods(cls):
    """The public methods that qbench wrote, and not those of scikit-learn or Keras."""
    return [
        name
        for name, method in inspect.getmembers_static(cls, inspect.isfunction)
        if name[0] != "_" and method.__doc__ and method.__module__.startswith("qbench")
    ]


def escape_formulas(app, kind, name, found, options, lines):
    """In a docstring, |x| is an absolute value, and not reStructuredText's substitution."""
    for number, line in enumerate(lines):
        if not line.lstrip().startswith(">>>"):
            lines[number] = re.sub(r"(`[^`]*`)|\|", lambda part: part[1] or r"\|", line)


def setup(app):
    app.add_directive("commands", Commands)
    app.add_directive("keys", Keys)
    app.add_directive("names", Names)
    app.connect("autodoc-process-docstring", escape_formulas)
