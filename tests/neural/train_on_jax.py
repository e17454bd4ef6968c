"""Run by test_networks.py in a process of its own, since Keras chooses its backend on import."""

import os

import numpy as np

if __name__ == "__main__":
    from qbench.neural import LeNet5, LeNet5QMDM

    X, y = np.load("digits.npz").values()
    backbone, checkpoints = LeNet5.load_model("lenet.keras"), []
    model = LeNet5QMDM(backbone=backbone, epochs=2, batch_size=50, random_state=0)
    np.savez(
        "jax.npz",
        backend=model.describe_device()["backend"],
        flags=os.environ["XLA_FLAGS"].split(),
        lenet=backbone.predict_on_batch(X.astype("float32")),
        qmdm=model.fit(X, y, on_epoch=checkpoints.append).predict_proba(X),
        resumed=model.fit(X, y, resume=checkpoints[0]).predict_proba(X),
    )
