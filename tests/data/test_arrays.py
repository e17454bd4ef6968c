import gc
import warnings
from pathlib import Path

import numpy as np

from qbench.data.images.arrays import open_arrays


def test_images_in_a_reference_cycle_close_their_file():
    np.savez("i.npz", X=np.zeros((2, 4, 4), np.uint8))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        # As in the traceback of an error.
        cycle = [open_arrays(Path("i.npz"))]
        cycle.append(cycle)
        del cycle
        gc.collect()
    assert [str(each.message) for each in caught] == []
