"""Find a backbone's weights: a .keras file, a folder, or a name on the Hugging Face Hub.

Planning uses this module, so it imports no large library until it needs one.
"""

import hashlib
import re
from pathlib import Path

from qbench.errors import QbenchError, describe
from qbench.extras import require
from qbench.files import file_hash

HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*(@[\w./-]+)?")
# Only files that hold no code and no pickles.
SUFFIXES = (".json", ".safetensors")
HOW_TO_SUPPLY = (
    "To supply them, run `hf download {}` on a machine with internet, with `--local-dir FOLDER`, "
    "and name that folder as the backbone."
)


class NoWeightsError(QbenchError):
    """The weights may be there in a later run."""


def is_on_hub(name: str) -> bool:
    return not is_keras(name) and bool(HUB_NAME.fullmatch(name)) and not Path(name).exists()


def is_keras(name: str) -> bool:
    return name.endswith(".keras")


def local_revision(name: str) -> str:
    """A hash of the weights in a file or a folder."""
    path = Path(name).expanduser()
    if is_keras(name) and path.is_file():
        return file_hash(path)
    if (path / "config.json").is_file() and any(path.glob("*.safetensors")):
        files = sorted(file for file in path.iterdir() if file.suffix in SUFFIXES)
        return hashlib.sha256("".join(map(file_hash, files)).encode()).hexdigest()[:16]
    raise QbenchError(
        f"There is no backbone at {path.absolute()}. Name a model of the Hugging Face Hub, such as "
        "timm/resnet18.a1_in1k, a folder with config.json and .safetensors files, or a .keras file."
    )


def check_installed(name: str) -> None:
    if not is_keras(name):
        require("backbones", f"The backbone {name}")


def hub_folder(name: str, offline: bool) -> Path:
    """Return the folder in Hugging Face's cache, whose name is the revision."""
    check_installed(name)
    from huggingface_hub import errors, snapshot_download

    repository, _, revision = name.partition("@")
    try:
        found = snapshot_download(
            repository,
            revision=revision or None,
            allow_patterns=[f"*{suffix}" for suffix in SUFFIXES],
            local_files_only=offline,
        )
    except (errors.RepositoryNotFoundError, errors.RevisionNotFoundError) as error:
        raise QbenchError(
            f"{name} is no folder, and the Hugging Face Hub has no such model that you may read. "
            "Check the name, or log in with `hf auth login`."
        ) from error
    except errors.HFValidationError as error:
        raise QbenchError(f"{name} is no folder, and no name of a model: {error}") from error
    except OSError as error:
        cause = "the run is offline" if offline else f"the download failed ({describe(error)})"
        raise NoWeightsError(
            f"The weights of {name} are not on this machine, and {cause}. "
            + HOW_TO_SUPPLY.format(repository)
        ) from error
    if not any(Path(found).glob("*.safetensors")):
        raise QbenchError(f"{name} has no .safetensors weights, and qbench loads no others.")
    return Path(found)


def is_cached(name: str) -> bool:
    try:
        return bool(hub_folder(name, offline=True))
    except QbenchError:
        return False
