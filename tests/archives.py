"""A tiny archive in CIFAR-10's binary form, and the study entry that describes it."""

import hashlib
import io
import tarfile

import numpy as np

_rng = np.random.default_rng(0)
LABELS = np.tile([0, 1], 25)
PLANES = _rng.integers(0, 256, (50, 3, 32, 32), np.uint8)
_records = np.column_stack([LABELS, PLANES.reshape(50, -1)]).astype(np.uint8)
MEMBERS = {"bin/data_batch_1.bin": _records[:40].tobytes(), "bin/test.bin": _records[40:].tobytes()}


def _pack():
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, content in MEMBERS.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


ARCHIVE = _pack()


def entry(port):
    def checksum(content):
        return f"sha256:{hashlib.sha256(content).hexdigest()}"

    download = {
        "url": f"http://127.0.0.1:{port}/tiny.tar.gz",
        "checksum": checksum(ARCHIVE),
        "members": {name: checksum(content) for name, content in MEMBERS.items()},
    }
    return {"name": "tiny", "format": "cifar10", "classes": ["cat", "dog"], "download": download}
