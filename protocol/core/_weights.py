"""What becomes of rows' weights when their labels are shuffled."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from protocol.core._metrics import Codes, Floats, divide


def split_weights(weights: Floats, y: Codes, n_classes: int) -> tuple[Floats, Floats]:
    """Return each class's mean weight, and each row's weight as a multiple of its class's.

    In a shuffle the first goes with the label and the second stays with the row. So a shuffle is
    fair both to weights that follow from the class and to weights that follow from the features.
    """
    sums, sizes = (np.bincount(y, each, n_classes) for each in (weights, None))
    means = divide(sums, sizes, 0)
    return means, divide(weights, means[y], 0)


def relabelled_weights(weights: Floats | None, y: NDArray[Any], new: NDArray[Any]) -> Floats | None:
    """Return the weights of rows whose labels `y` were shuffled into `new`."""
    if weights is None:
        return None
    classes, codes = np.unique(y, return_inverse=True)
    means, own = split_weights(weights, codes, len(classes))
    return np.asarray(own * means[np.searchsorted(classes, new)])
