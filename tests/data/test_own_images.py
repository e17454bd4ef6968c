import gzip
import hashlib
import struct
from pathlib import Path
from zlib import compress, crc32

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image
from support import small_plan

from qbench.data.images.own import open_new_images
from qbench.data.sources.source import Source
from qbench.saved.predictions import image_rows
from qbench.study.steps.preparing.preprocess import read_dataset
from qbench.support.errors import QbenchError

Y = np.arange(10) % 2


def pixels():
    return np.random.default_rng(0).integers(0, 256, (10, 16, 20, 3), np.uint8)


def read_npz(**arrays):
    np.savez("i.npz", **arrays)
    return read_dataset(Source(path="i.npz"))


def write_folders():
    for i, image in enumerate(pixels()):
        folder = Path("pets", "cat" if i < 5 else "None")
        folder.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(folder / f"{i}.png")


@pytest.mark.parametrize(
    "change",
    [
        lambda X: X,
        lambda X: X / 255,
        lambda X: X.astype(np.float32),
        lambda X: X.astype(np.int64).transpose(0, 3, 1, 2),
        lambda X: np.concatenate([X, np.full_like(X[..., :1], 255)], axis=3),
        np.asfortranarray,
        lambda X: X.astype(">i2"),
    ],
    ids=["bytes", "0 to 1", "floats", "channels first", "RGBA", "by column", "big-endian"],
)
def test_an_npz_reads_the_same_in_any_form(change):
    data = read_npz(images=change(pixels()), labels=np.array(["dog", "cat"])[Y], ids=np.arange(10))
    assert_array_equal(data.X, pixels(), strict=True)
    assert (data.classes, data.y.tolist()) == (["cat", "dog"], (1 - Y).tolist())
    images = open_new_images(Path("i.npz"))
    assert_array_equal(images.stack(data.X.shape[1:]), data.X)
    assert images.names[-1] == "9"


@pytest.mark.parametrize(("size", "used"), [((8, 8), (32, 32)), ((512, 256), (128, 64))])
def test_grey_images_are_brought_within_the_limits(size, used):
    data = read_npz(X=np.full((10, *size), 77), y=Y)
    assert_array_equal(data.X, np.full((10, *used, 1), 77))


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"X": pixels(), "y": Y.astype(object)}, "objects are never loaded"),
        ({"X": pixels(), "y": Y[1:]}, r"10 labels.*y \(9,\)"),
        ({"X": pixels(), "X_test": pixels(), "y": Y}, "one array of images"),
        ({"X": pixels() / 127 - 1, "y": Y}, "pixels run from -1"),
        ({"X": pixels() / 100, "y": Y}, "pixels run from 0 to 2.55"),
        ({"X": pixels() * np.nan, "y": Y}, "pixels run from nan"),
        ({"X": pixels()[:, :2], "y": Y}, "too small"),
        ({"X": pixels(), "y": Y * 0}, "a single class"),
    ],
)
def test_an_unclear_npz_is_refused(arrays, message):
    with pytest.raises(QbenchError, match=message):
        read_npz(**arrays)


def test_an_image_without_a_label_is_left_out():
    data = read_npz(X=pixels(), y=np.where(np.arange(10) == 3, np.nan, Y))
    assert data.rows.tolist() == [0, 1, 2, 4, 5, 6, 7, 8, 9]
    assert data.warnings[0] == "Rows with no label are left out: 1 of 10, first on row 4."


def test_folders_with_odd_files():
    write_folders()
    Image.new("L", (50, 40), 9).save("pets/cat/grey.PNG")
    Image.new("I;16", (20, 16), 257 * 9).save("pets/cat/deep.png")
    Image.new("RGBA", (20, 16)).save("pets/cat/clear.png")
    for name in ("notes.txt", ".DS_Store", "cat/._0.png"):
        Path("pets", name).write_text("x")
    data = read_dataset(Source(path="pets"))
    assert (data.classes, data.y.tolist()) == (["cat", "None"], [1] * 5 + [0] * 8)
    assert_array_equal(data.X[:10], np.roll(pixels(), 5, axis=0))
    assert [np.unique(image).tolist() for image in data.X[10:]] == [[255], [9], [9]]
    assert "left out: 1, such as 'notes.txt'" in data.warnings[0]

    images = open_new_images(Path("pets"))
    X, names = images.stack(data.X.shape[1:]), images.names
    assert_array_equal(X, data.X)
    assert names[0] == "None/5.png"
    assert_array_equal(open_new_images(Path("pets/None/5.png")).stack(X.shape[1:]), X[:1])


@pytest.mark.parametrize(
    ("name", "message"), [("bad.png", "cannot be read as an image"), ("a/b.png", "within a folder")]
)
def test_unclear_folders_are_refused(name, message):
    write_folders()
    Path("pets/cat/a").mkdir()
    Path("pets/cat", name).write_text("x")
    with pytest.raises(QbenchError, match=f"{name}.* {message}"):
        read_dataset(Source(path="pets"))


def test_the_key_follows_the_images_and_their_classes():
    def key():
        plan = small_plan(datasets=[{"name": "pets", "path": "pets"}], models=["lenet5"])
        return plan.tasks[0].key

    write_folders()
    first = key()
    Path("pets/notes.txt").write_text("x")
    assert key() == first
    Path("pets/cat/0.png").rename("pets/None/0.png")
    moved = key()
    Image.new("L", (20, 16)).save("pets/None/0.png")
    assert len({first, moved, key()}) == 3


@pytest.mark.parametrize("pack", [gzip.compress, bytes])
def test_mnists_format_is_read_whether_or_not_it_is_packed(monkeypatch, pack):
    images, members = pixels()[..., 0], {}
    for name, array in {"a": images[:7], "b": Y[:7], "c": images[7:], "d": Y[7:]}.items():
        content = struct.pack(f">3xB{array.ndim}I", array.ndim, *array.shape)
        content += array.astype(np.uint8).tobytes()
        Path(f"{name}.gz").write_bytes(pack(content))
        members[f"{name}.gz"] = f"md5:{hashlib.md5(content).hexdigest()}"
    monkeypatch.setenv("QBENCH_DATA", ".")
    download = {"url": "http://127.0.0.1/", "members": members}
    data = read_dataset(Source(format="idx", classes=["p", "q"], download=download))
    assert_array_equal(data.X, images[..., None], strict=True)
    assert (data.y.tolist(), data.n_official_test) == (Y.tolist(), 3)


def write_scans(folder, top):
    scans = np.random.default_rng(0).integers(0, top + 1, (10, 16, 16)).astype(np.uint16)
    scans[:5] //= 2
    for i, scan in enumerate(scans):
        Path(folder, "ab"[i // 5]).mkdir(parents=True, exist_ok=True)
        Image.fromarray(scan).save(f"{folder}/{'ab'[i // 5]}/{i}.png")
    return scans


@pytest.mark.parametrize(("top", "white"), [(119, 255), (3_000, 4_095), (50_000, 65_535)])
def test_16_bit_images_share_one_scale_also_with_new_ones(top, white, capfd):
    scans, data = write_scans("scans", top), read_dataset(Source(path="scans"))
    assert_array_equal(data.X[..., 0], np.round(scans / white * 255))
    # By itself, this image would fit into fewer bits.
    new = open_new_images(Path("scans/a/0.png"))
    assert_array_equal(image_rows(new, data.describe()), data.X[:1])
    assert (data.warnings, capfd.readouterr().err.count("Warning")) == ([], 0)


def test_16_bit_images_do_not_turn_black_or_white_silently(capfd):
    write_scans("scans", 119)
    description = read_dataset(Source(path="scans")).describe()
    Image.new("I;16", (16, 16), 65_535).save("scans/a/glare.png")
    assert image_rows(open_new_images(Path("scans/a/glare.png")), description).min() == 255
    assert "takes 255 for white" in capfd.readouterr().err
    with pytest.raises(QbenchError, match="16-bit images would turn black"):
        read_dataset(Source(path="scans"))


def test_dim_16_bit_colours_are_refused():
    def chunk(content):
        return struct.pack(">I", len(content) - 4) + content + struct.pack(">I", crc32(content))

    # Pillow cannot write them.
    rows = (b"\0" + struct.pack(">H", 119) * 3 * 16) * 16
    parts = (
        b"IHDR" + struct.pack(">II5B", 16, 16, 16, 2, 0, 0, 0),
        b"IDAT" + compress(rows),
        b"IEND",
    )
    write_scans("scans", 119)
    for file in Path("scans").glob("*/*"):
        file.write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, parts)))
    with pytest.raises(QbenchError, match="16-bit images would turn black"):
        read_dataset(Source(path="scans"))
