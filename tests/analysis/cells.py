"""Small made-up predictions for the tests of the analysis."""

import numpy as np
import pandas as pd

from protocol._version import METHODS
from protocol.analysis import Cell, Pair, analyse
from protocol.core._options import Options


def cell(
    model,
    y,
    answers,
    dataset="d",
    *,
    null=None,
    positive=None,
    ordered=False,
    design="holdout",
    **columns,
):
    """Make a cell from seeds x rows of labels, or of probabilities of class 1."""
    frames = []
    for seed, own in enumerate(np.atleast_2d(answers)):
        if own.dtype.kind == "f":
            said = {"y_pred": (own > 0.5) * 1, "proba_0": 1 - own, "proba_1": own}
        else:
            said = {"y_pred": own}
        frames.append(
            pd.DataFrame({"seed": seed, "row": range(len(y)), "y_true": y} | said | columns)
        )
    return Cell(
        dataset, model, pd.concat(frames, ignore_index=True), positive, ordered, null, design
    )


def counted(wins, losses, n, dataset="d", **columns):
    """Two fitted models that disagree so often, and are both right elsewhere."""
    y, rows = np.arange(n) % 2, np.arange(n)
    a, b = y ^ ((rows >= wins) & (rows < wins + losses)), y ^ (rows < wins)
    return cell("a", y, a, dataset, **columns), cell("b", y, b, dataset, **columns)


def noisy(y, skill, seed, seeds=1):
    """Probabilities of class 1, for each seed."""
    noise = np.random.default_rng(seed).normal(size=(seeds, len(y)))
    return 1 / (1 + np.exp(-skill * (2 * np.asarray(y) - 1) - noise))


def tables(*pairs, family_size=None, methods=METHODS, sharing=(), **options):
    """Analyse pairs of cells."""
    chosen = Options(**options)
    cells = list(dict.fromkeys(each for pair in pairs for each in pair))
    planned = [Pair(*pair, chosen) for pair in pairs if len(pair) == 2]
    return analyse(cells, planned, chosen, family_size, methods, sharing)


def compared(*pair, **options):
    """Return the one comparison of two cells."""
    return tables(pair, **options).comparisons.iloc[0]


def codes(found):
    return {note.code for note in found.notes}
