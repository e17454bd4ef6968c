import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage
from support import fixture

from qbench import metrics
from qbench.data.images.builtin import read_digits
from qbench.estimator.adam import Adam
from qbench.neural import QMDM, ImageNetwork, LeNet5, LeNet5QMDM
from qbench.neural.qmdm import describe_tf32
from qbench.neural.training import augment, shift_images, to_probabilities
from qbench.quantum import QMCD
from qbench.saved.fits import PROBE_TOLERANCE, StoredFit, save_fit
from qbench.saved.spec import Spec
from qbench.study.training.estimators import load_network
from qbench.study.training.fitting import Fitted
from qbench.support.errors import is_out_of_memory

import keras  # isort: skip  (qbench.neural sets TensorFlow up first)


@pytest.fixture(scope="module")
def digits():
    data = read_digits()
    return data.X[:600], data.y[:600], {"X_val": data.X[600:900], "y_val": data.y[600:900]}


@pytest.fixture(scope="module")
def checkpoints():
    return []


@pytest.fixture(scope="module")
def lenet(digits, checkpoints):
    X, y, validation = digits
    model = LeNet5(epochs=5, batch_size=50, random_state=0)
    return model.fit(X, y, **validation, on_epoch=checkpoints.append)


def layer_with(weights):
    layer = QMDM(len(weights["B"]), n_components=len(weights["b"]), rank=len(weights["l"]))
    layer.build((None, len(weights["W"])))
    layer.set_weights([np.array(weights[name]) for name in ("W", "b", "A", "B", "l")])
    return layer


def test_qmdm_matches_the_reference():
    given, expected = fixture("low_rank")["qmc_d"].values()
    assert_allclose(layer_with(given)(np.array(given["X"])), expected["probs"], atol=1e-5)


def test_qmdm_agrees_with_a_trained_qmc_d():
    X = np.random.default_rng(0).normal(size=(90, 4))
    model = QMCD(random_state=0).fit(X, X[:, :3].argmax(axis=1))
    layer, trace = layer_with(model.weights_), np.abs(model.weights_["l"]).sum()
    assert_allclose(layer(X), model.predict_proba(X), atol=1e-5)
    assert_allclose(layer.log_density(X), model.score_samples(X) - np.log(trace), atol=1e-4)


def test_qmdm_stays_in_full_precision():
    import tensorflow as tf

    tf.config.experimental.enable_tensor_float_32_execution(True)
    assert describe_tf32(False) == "allowed"
    keras.config.set_dtype_policy("mixed_float16")
    try:
        assert QMDM(2)(np.ones((1, 3))).dtype == "float32"
    finally:
        keras.config.set_dtype_policy("float32")
    assert not tf.config.experimental.tensor_float_32_execution_enabled()
    assert describe_tf32(True) == "off"


@pytest.mark.parametrize(("head", "fine_tune"), [("softmax", True), ("qmdm", False)])
def test_either_head_goes_on_a_users_backbone(digits, head, fine_tune):
    X, y, validation = digits
    layers = [keras.layers.Rescaling(1 / 255), keras.layers.AveragePooling2D(4)]
    start = keras.initializers.Orthogonal(seed=0)
    layers += [keras.layers.Flatten(), keras.layers.Dense(64, kernel_initializer=start)]
    own = keras.Sequential([keras.Input(X.shape[1:]), *layers])
    before, options = own.get_weights()[0], {"epochs": 6, "batch_size": 50, "max_shift": 0}
    options |= {"learning_rate": 0.02, "gamma": 0.1, "random_state": 0}
    model = ImageNetwork(backbone=own, head=head, fine_tune=fine_tune, **options).fit(X, y)
    assert model.score(*validation.values()) > 0.8
    assert np.array_equal(own.get_weights()[0], before)
    assert np.array_equal(model.model_.get_layer("features").get_weights()[0], before) != fine_tune
    assert hasattr(model, "score_samples") == (head == "qmdm")


@pytest.mark.slow
def test_the_residual_network_learns_and_lends_its_backbone(digits):
    X, y, validation = digits
    options = {"epochs": 8, "batch_size": 25, "learning_rate": 0.01, "random_state": 0}
    model = ImageNetwork(**options).fit(X, y)
    assert model.score(*validation.values()) > 0.85
    model.save_model("trained.keras")
    trained = ImageNetwork.load_model("trained.keras")
    twin = ImageNetwork(backbone=trained, head="qmdm", fine_tune=False, **options).fit(X, y)
    assert twin.score(*validation.values()) > 0.85
    twin.save_model("twin.keras")
    loaded = load_network(ImageNetwork, Path("twin.keras"), 10)
    assert_allclose(loaded.score_samples(X[:20]), twin.score_samples(X[:20]), atol=1e-5)


def test_our_adam_takes_the_steps_of_keras():
    gradients = np.random.default_rng(0).normal(size=(20, 3)).astype("float32") * [1, 1e-3, 1e-7]
    variable, theirs = keras.Variable(np.ones(3, "float32")), keras.optimizers.Adam(0.01)
    ours = Adam({"w": np.ones(3)}, np.float64)
    for gradient in gradients:
        theirs.apply([keras.ops.convert_to_tensor(gradient, "float32")], [variable])
        ours.step({"w": gradient}, 0.01)
    assert_allclose(ours.weights["w"], variable.numpy(), atol=1e-6)


def test_the_published_numbers_of_parameters():
    X, y = np.zeros((10, 32, 32, 3), np.uint8), np.arange(10)
    assert LeNet5(epochs=0).fit(X, y).model_.count_params() == 62_006
    head = LeNet5QMDM(epochs=0, n_components=2048, rank=512)
    assert head.fit(X, y).model_.count_params() == 1_878_328


def test_curves_score_the_whole_validation_set(lenet, digits):
    y, proba = digits[2]["y_val"], lenet.predict_proba(digits[2]["X_val"])
    last = lenet.history_[-1]
    assert len(lenet.history_) == 5
    assert last["val_accuracy"] == metrics.accuracy(y, proba) > 0.7
    assert last["val_ece"] == metrics.ece(y, proba)
    assert last["val_classwise_ece"] == metrics.classwise_ece(y, proba)
    assert last["val_loss"] == pytest.approx(metrics.log_loss(y, proba), rel=1e-4)


def test_training_curves_cover_all_batches(digits):
    X, y, _ = digits
    model = LeNet5(epochs=1, batch_size=599, learning_rate=1e-12, max_shift=0, random_state=0)
    epoch = model.fit(X, y).history_[0]
    assert epoch["accuracy"] == pytest.approx(model.score(X, y))
    assert epoch["loss"] == pytest.approx(metrics.log_loss(y, model.predict_proba(X)), rel=1e-5)


@pytest.mark.parametrize(
    ("network", "options"),
    [(LeNet5, {}), (LeNet5, {"loss": "squared_error"}), (LeNet5QMDM, {"n_components": 16})],
)
def test_label_smoothing_reaches_the_training_targets_only(digits, network, options):
    X, y = digits[0][:100], digits[1][:100]
    # The weights stay put, so both losses can be worked out from the final outputs.
    model = network(epochs=1, learning_rate=1e-12, max_shift=0, random_state=0, **options)
    epoch = model.set_params(label_smoothing=0.2).fit(X, y, X_val=X, y_val=y).history_[0]
    outputs = model.model_.predict_on_batch(X.astype("float32"))

    def loss(targets):
        if "loss" in options:
            return np.mean((outputs - targets) ** 2)
        return -np.mean(np.sum(targets * np.log(outputs), axis=1))

    is_true = y[:, None] == np.arange(10)
    smoothed, plain = loss(np.where(is_true, 0.82, 0.02)), loss(is_true)
    assert smoothed != pytest.approx(plain, rel=1e-4)
    assert epoch["loss"] == pytest.approx(smoothed, rel=1e-5)
    assert epoch["val_loss"] == pytest.approx(plain, rel=1e-5)
    assert epoch["accuracy"] == pytest.approx(np.mean(outputs.argmax(axis=1) == y))


@pytest.mark.parametrize("smoothing", [-0.1, 1])
def test_label_smoothing_out_of_range_is_refused(digits, smoothing):
    with pytest.raises(ValueError, match=rf"label_smoothing must lie in .*got {smoothing}"):
        LeNet5(label_smoothing=smoothing).fit(*digits[:2])


def test_a_resumed_fit_ends_with_the_same_weights(lenet, checkpoints, digits):
    X, y, validation = digits
    later = []
    resumed = LeNet5(**lenet.get_params())
    resumed.fit(X, y, **validation, resume=checkpoints[1], on_epoch=later.append)
    assert len(later) == 3
    assert resumed.history_ == lenet.history_
    assert_array_equal(resumed.predict_proba(X), lenet.predict_proba(X))


@pytest.mark.parametrize("fine_tune", [False, True])
def test_backbone_convolutions_and_saving(lenet, digits, fine_tune):
    X, y, _ = digits
    lenet.save_model("lenet.keras")
    backbone = LeNet5.load_model("lenet.keras")
    model = LeNet5QMDM(backbone=backbone, fine_tune=fine_tune, epochs=2, batch_size=50)
    model.set_params(random_state=0).fit(X, y)

    trained, backbone_weights, reused = (
        network.get_layer("convolutions").get_weights()[0]
        for network in (lenet.model_, backbone, model.model_)
    )
    assert_array_equal(backbone_weights, trained)
    assert np.array_equal(reused, trained) != fine_tune
    assert model.score(X, y) > 0.7

    model.save_model("qmdm.keras")
    loaded = keras.saving.load_model("qmdm.keras")
    assert_allclose(loaded(X.astype("float32")), model.predict_proba(X), atol=1e-5)


@pytest.mark.skipif(find_spec("jax") is None, reason="needs the jax extra: QBENCH_EXTRAS=jax")
@pytest.mark.slow
def test_jax_runs_a_saved_network_and_trains_on_it(lenet, digits, request):
    lenet.save_model("lenet.keras")
    np.savez("digits.npz", X=digits[0], y=digits[1])
    script = request.path.with_name("train_on_jax.py")
    own = {"KERAS_BACKEND": "jax", "XLA_FLAGS": "--xla_gpu_cuda_data_dir=cuda"}
    subprocess.run([sys.executable, script], env=os.environ | own, check=True)
    with np.load("jax.npz") as found:
        assert found["backend"] == "jax"
        # JAX stops at a flag that it does not know. benchmarks/gpu.py checks the flag's effect.
        assert list(found["flags"]) == ["--xla_gpu_deterministic_ops=true", own["XLA_FLAGS"]]
        assert_allclose(found["lenet"], lenet.predict_proba(digits[0]), atol=1e-5)
        assert metrics.accuracy(digits[1], found["qmdm"]) > 0.7
        assert_array_equal(found["resumed"], found["qmdm"])


def test_linear_outputs_become_probabilities(digits):
    outputs = np.array([[0.6, -0.1, 0.2], [-1, -1, 0]])
    assert_allclose(to_probabilities(outputs), [[0.75, 0, 0.25], [1 / 3] * 3])
    X, y, _ = digits
    model = LeNet5(loss="squared_error", epochs=1, random_state=0).fit(X, y)
    assert model.model_.predict_on_batch(X[:50].astype("float32")).min() < 0


def test_shifts_match_scipy():
    rng = np.random.default_rng(0)
    images, shifts = rng.random((4, 9, 12, 3), np.float32), rng.uniform(-3, 3, (4, 2))
    mirrored = np.array([True, False, True, False])
    moved = shift_images(images, *shifts.T, mirrored)
    for image, shift, mirror, ours in zip(images, shifts, mirrored, moved, strict=True):
        expected = ndimage.shift(image, (*shift, 0), order=1, mode="nearest")
        assert_allclose(ours, expected[:, ::-1] if mirror else expected, atol=1e-5)


@pytest.mark.parametrize(("flip", "share"), [(True, 0.5), (False, 0)])
def test_half_of_the_images_are_mirrored(flip, share):
    ramps = np.tile(np.arange(8, dtype=np.float32)[:, None], (1000, 8, 1, 1))
    moved = augment(ramps, 0.1, flip, np.random.default_rng(0))
    assert np.mean(moved[:, 0, 0] > moved[:, 0, -1]) == pytest.approx(share, abs=0.05)
    assert np.abs(moved[:, 0, 3] - 3.5).max() == pytest.approx(0.5 + 0.8, abs=0.02)


def as_a_gpu_rounds(weights):
    """TensorFloat-32 keeps 10 of a float32's 23 bits."""
    return [((w.view(np.uint32) + 0x1000) & 0xFFFFE000).view(np.float32) for w in weights]


@pytest.mark.parametrize("is_sound", [True, False])
def test_a_network_from_a_gpu_is_not_trained_again_but_a_changed_one_is(
    lenet, digits, is_sound, monkeypatch, tmp_path
):
    X, y, _ = digits
    fitted, weights = Fitted(None, lenet, np.arange(10), 10), lenet.model_.get_weights()
    save_fit(tmp_path, fitted, {"X": X[:200], "y": y[:200]}, {})
    here = lenet.predict_proba(X[:200])
    lenet.model_.set_weights(as_a_gpu_rounds(weights) if is_sound else [w / 2 for w in weights])
    there = lenet.predict_proba(X[:200])
    lenet.model_.set_weights(weights)
    assert np.abs(there - here).max() > PROBE_TOLERANCE
    np.savez(tmp_path / "training.npz", X=X[:200], y=y[:200], probe=there)

    refits = []
    monkeypatch.setattr(StoredFit, "fit_again", lambda *_: refits.append(1) or fitted)
    spec = Spec.model_construct(
        model="lenet5",
        estimator="qbench.neural.LeNet5",
        calibrators=[],
        description={"classes": list("0123456789")},
        versions={"scikit-learn": "0"},
    )
    loaded, _ = StoredFit(spec, tmp_path, tmp_path).load()
    assert len(refits) == (not is_sound)
    assert_allclose(loaded.predict_proba(X[:200]), here, atol=1e-6)


@pytest.mark.slow  # TensorFlow waits ten seconds for memory to become free
@pytest.mark.skipif(keras.backend.backend() != "tensorflow", reason="the error is TensorFlow's")
def test_tensorflows_own_error_is_recognised_as_a_lack_of_memory():
    with pytest.raises(Exception, match="OOM") as raised:
        keras.ops.ones((2**29, 2**29))
    assert is_out_of_memory(raised.value)
