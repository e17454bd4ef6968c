"""Every public name of the release is still there, and means the same. New ones are welcome."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from fixtures import record_public_names as names

# The only internal imports. When these modules move, change these lines.
from qbench.cli.main import app
from qbench.study.config.entries import Config, DatasetEntry, ModelEntry
from qbench.study.config.settings import USUAL_TRIALS, Calibrator

ROOT = Path(__file__).parents[2]
RELEASE = json.loads(names.RECORD.read_text())
POSITIONAL = ("POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD")
COLLECTING = ("VAR_POSITIONAL", "VAR_KEYWORD")


def broken_calls(old, new):
    """Say how a call that suits the `old` parameters could fail or change under the `new`."""
    faults, by_name = [], {parameter["name"]: parameter for parameter in new}
    for place, before in enumerate(old):
        name, now = before["name"], by_name.get(before["name"])
        if now is None:
            faults.append(f"{name} is gone")
        elif now["kind"] != before["kind"]:
            faults.append(f"{name} is of another kind")
        elif before["kind"] in POSITIONAL and new.index(now) != place:
            faults.append(f"{name} has moved")
        elif "default" in before and now.get("default") != before["default"]:
            faults.append(f"{name} has another default")
    known = {parameter["name"] for parameter in old}
    added = [p for p in new if p["name"] not in known and p["kind"] not in COLLECTING]
    return faults + [f"{p['name']} is new and required" for p in added if "default" not in p]


@pytest.mark.parametrize(
    ("changed", "faults"),
    [
        (lambda a, b=1, c=2, *, d=3, **more: None, []),
        (lambda a: None, ["b is gone"]),
        (lambda a, *, b=1: None, ["b is of another kind"]),
        (lambda a, c=2, b=1: None, ["b has moved"]),
        (lambda a, b=2: None, ["b has another default"]),
        (lambda a, b=1, *, c: None, ["c is new and required"]),
    ],
)
def test_a_changed_signature_is_noticed(changed, faults):
    old = names.parameters(lambda a, b=1: None)
    assert broken_calls(old, names.parameters(changed)) == faults


def test_python_names_take_the_same_calls():
    present = names.describe_python()
    assert RELEASE["python"].keys() - present.keys() == set()
    faults = {}
    for name, old in RELEASE["python"].items():
        new = present[name]
        assert (old is None) == (new is None), name
        if found := broken_calls(old or [], new or []):
            faults[name] = found
    # CHANGELOG.md has the upgrade step.
    trained = (f"qbench.quantum.{name}" for name in ("DMKDC", "KQM", "QMCD", "QMCSGD"))
    assert faults.pop("qbench.quantum.ExactQMC") == ["n_left_out has another default"]
    assert faults == {name: ["schedule has another default"] for name in trained}


def assert_takes_the_same(old, new, name):
    """An argument or a flag may become optional, and nothing else."""
    assert old["required"] or not new["required"], name
    free = ("required", "default") if old["required"] else ("required",)
    assert new | {fact: old[fact] for fact in free} == old, name


@pytest.mark.parametrize("command", RELEASE["commands"])
def test_commands_take_the_same_arguments_and_flags(command):
    old, new = RELEASE["commands"][command], names.describe_commands(app)[command]
    for place, argument in enumerate(old["arguments"]):
        assert_takes_the_same(argument, new["arguments"][place], f"argument {place}")
    for flag, facts in old["flags"].items():
        assert_takes_the_same(facts, new["flags"][flag], flag)
    added = new["arguments"][len(old["arguments"]) :]
    added += [facts for flag, facts in new["flags"].items() if flag not in old["flags"]]
    assert not [facts for facts in added if facts["required"]]


def test_config_keys_keep_their_defaults_and_choices():
    present = names.describe_config(Config, DatasetEntry, ModelEntry, Calibrator)
    assert RELEASE["config"].keys() - present.keys() == set()
    for key, old in RELEASE["config"].items():
        if "default" in old:
            assert present[key].get("default", "no default") == old["default"], key
        # A key without a list of choices takes any.
        if "choices" in present[key]:
            assert set(old["choices"]) <= set(present[key]["choices"]), key


def test_the_default_study_keeps_its_values():
    present = names.default_study(ROOT)
    for key, old in RELEASE["default_study"].items():
        if isinstance(old, list):
            assert [name for name in old if name not in present[key]] == [], key
        elif key == "search.sampler":
            # A study that began with it keeps it (test_earlier_keys.py).
            assert (present[key], old) == ("race", "tpe")
        elif key == "search.trials":
            assert (present[key], old) == (None, USUAL_TRIALS)
        else:
            assert present[key] == old, key


def test_snakemake_takes_all_built_in_names_and_keys_and_has_the_same_rules(tmp_path):
    blocks = {}
    for key, value in RELEASE["default_study"].items():
        block, _, name = key.partition(".")
        blocks[block] = blocks.get(block, {}) | {name: value} if name else value
    study = {key: list(RELEASE["catalogs"][key]) for key in ("datasets", "models", "calibrators")}
    # An entry may override these blocks, and its class does not list their keys.
    overrides = {key: blocks[key] for key in ("search", "encoding")}
    study["datasets"] += [
        {"name": "variant", "base": "heart", "protocol": blocks["protocol"], **overrides}
    ]
    study["models"] += [
        {"name": "variant", "base": "lr", "per_dataset": {"heart": overrides}, **overrides}
    ]
    study["calibrators"] += [{"name": "variant", "base": "temperature"}]
    (tmp_path / "all.yaml").write_text(yaml.safe_dump(study))
    settings = [f"{key}={json.dumps(value)}" for key, value in blocks.items() if key not in study]

    rules = names.list_rules(ROOT, "--configfile", tmp_path / "all.yaml", "--config", *settings)
    assert set(RELEASE["workflow"]["rules"]) - set(rules) == set()


def test_the_command_lists_all_built_in_names():
    listing = subprocess.check_output([sys.executable, "-m", "qbench", "list"], text=True)
    listed = set(re.findall(r"[a-z0-9_-]+", listing))
    for kind, built_in in RELEASE["catalogs"].items():
        assert set(built_in) - listed == set(), kind


def test_studies_profiles_and_environments_keep_their_paths():
    assert [file for file in RELEASE["workflow"]["files"] if not (ROOT / file).is_file()] == []


def test_environment_variables_are_still_documented_and_read():
    present = names.describe_variables(ROOT)
    for where, variables in RELEASE["variables"].items():
        assert set(variables) - set(present[where]) == set(), where
