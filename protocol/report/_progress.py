"""Tell the user, on standard error, what is going on."""

import sys
import textwrap
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

from protocol.report._escape import terminal_safe

_WORTH_CUTTING_SECONDS = 60
_LEAST_CUT, _MOST_CUTS = 0.15, 4


@dataclass(frozen=True)
class Expectation:
    """The `seconds` of this step and of `later` ones, and the slowest `model` with its `share`.

    `cuts` holds the share of the time that each change would save.
    """

    seconds: float
    later: float
    model: str
    share: float
    cuts: Mapping[str, float]


def expectation_text(expected: Expectation, *, revised: bool) -> str:
    total = expected.seconds + expected.later
    text = f"Expected time{', revised' * revised}: about {duration(expected.seconds)}"
    text += f", and {duration(expected.later)} more up to the results." if expected.later else "."
    text += f' "{expected.model}" takes {expected.share:.0%} of the fitting.' * (expected.share < 1)
    cuts = [each for each in expected.cuts.items() if each[1] >= _LEAST_CUT]
    if total < _WORTH_CUTTING_SECONDS or not cuts:
        return textwrap.fill(text, 100)
    best = sorted(cuts, key=lambda each: -each[1])[:_MOST_CUTS]
    lines = [f"  {way} would save about {duration(total * saved)}" for way, saved in best]
    return "\n".join([textwrap.fill(text, 100), *lines, "Ctrl-C keeps the finished fits."])


def duration(seconds: float) -> str:
    """Write an estimate of a time, no finer than it is good."""
    for unit, length, most in (("s", 1, 90), ("min", 60, 90), ("h", 3600, 48)):
        if (count := seconds / length) < most:
            rounded = (
                5 * round(count / 5)
                if count > 20
                else round(count, int(unit == "h" and count < 10))
            )
            return f"{max(1, rounded):g} {unit}"
    return f"{seconds / 86400:,.0f} days"


def say(message: str) -> None:
    if sys.stderr is not None:
        print("\n".join(map(terminal_safe, message.split("\n"))), file=sys.stderr, flush=True)


@contextmanager
def progress_bar(
    title: str, seconds_left: Callable[[], float | None] | None = None
) -> Iterator[Callable[[int, int], None]]:
    """Yield a function of the work done and its total, which draws a bar on a terminal only."""
    if sys.stderr is None or not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich import progress
    from rich.console import Console
    from rich.text import Text

    class TimeLeft(progress.ProgressColumn):
        def render(self, task: progress.Task) -> Text:
            left = seconds_left() if seconds_left else None
            return Text(f"about {duration(left)} left in all" if left else "")

    columns = (
        progress.TextColumn(title),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        TimeLeft(),
    )
    console = Console(stderr=True)
    with progress.Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(title, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
