"""Choose each dataset's design, and say so in time if a holdout is too small to decide much."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from protocol.errors import InputError
from protocol.sealing import DESIGNS, Design, OwnSplits, RepeatedCV, Source, Split
from protocol.stats import detectable_difference
from protocol.study.plan._settings import Settings

_MANY_ROWS, _MANY_GROUPS = 5000, 100
_FEW_TEST_ROWS, _FEW_TEST_GROUPS = 300, 20


def design_of(name: str, settings: Settings) -> Design:
    own = settings.for_design(name)
    fields = (own.seed, own.test_size, own.folds)
    if DESIGNS[name] is RepeatedCV:
        return RepeatedCV(*fields, own.outer_folds, own.repeats)
    return DESIGNS[name](*fields, None if DESIGNS[name].withholds else own.outer_folds)


def sealed_design(sealed: Design, settings: Settings) -> Design:
    """Return the design that the settings ask for, for a dataset that is sealed already."""
    if isinstance(sealed, OwnSplits):
        return replace(sealed, seed=settings.seed, folds=settings.folds)
    return design_of(_resolved(settings.design, sealed), settings)


def planned_split(
    source: Source, settings: Settings, sealed: Design | None, outside: bool
) -> tuple[Design, Split]:
    """Choose a design, and split the rows by it. `outside` models need one plain test set."""
    rows, layout, name = source.rows, source.layout, settings.design
    if (
        name == "auto"
        and not (sealed or outside or layout.own_test or layout.splits)
        and _is_small(source)
    ):
        with suppress(InputError):  # too small for ten blocks
            design = design_of("progressive", settings)
            return design, design.split(rows, layout)
    if layout.splits:
        design = OwnSplits.given(settings.seed, settings.folds, layout.splits, len(rows))
    elif source.own_split:
        design = design_of(Design.name, settings)
    else:
        design = design_of(_resolved(name, sealed), settings)
    return design, design.split(rows, layout)


def _resolved(name: str, sealed: Design | None) -> str:
    """Return the design that "auto" stands for where it cannot choose: a sealed one stays."""
    kept = sealed.name if sealed and sealed.withholds else Design.name
    return kept if name == "auto" else name


def small_holdouts(planned: Iterable[tuple[Design, Source, Split]]) -> str | None:
    """Return a warning about the holdouts among datasets that are about to be sealed."""
    small, fewest = [], _FEW_TEST_ROWS
    for design, source, split in planned:
        groups, rows = source.rows.groups, len(split.test)
        if type(design) is Design and rows:
            count = rows if groups is None else len(pd.unique(groups[split.test]))
            if rows < _FEW_TEST_ROWS or count < _FEW_TEST_GROUPS:
                small.append(
                    f"{source.name} ({count} test {'rows' if groups is None else 'groups'})"
                )
                fewest = min(fewest, rows)
    if not small:
        return None
    found = detectable_difference(0.3, fewest) if fewest < _FEW_TEST_ROWS else np.nan
    reach = f" On {fewest} rows, it takes a lead of {100 * found:.0f} points." * bool(
        np.isfinite(found)
    )
    return (
        f"Warning: a holdout will decide few comparisons on {', '.join(small)}.{reach} "
        'preset = "efficient" tests on 70% of the rows, under the same seal. Sealing fixes the '
        "design, so to change it, set the preset and delete the study's folder before tuning."
    )


def _is_small(source: Source) -> bool:
    rows = source.rows
    return len(rows) < _MANY_ROWS or (
        rows.groups is not None and len(pd.unique(rows.groups)) < _MANY_GROUPS
    )
