"""A place in the audited program."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Place:
    """A line of a file, or of a notebook's cell; `scope` names the function around it."""

    file: str
    line: int
    cell: int | None = None
    scope: str = field(default="", compare=False)


@dataclass(eq=False)
class Site:
    """One operation in the source.

    `gate` is the site that can switch off the expression around it, `loop` the innermost loop,
    and `guarded` says that a condition in that loop decides whether it runs.
    """

    place: Place
    name: str
    gate: "Site | None"
    loop: "Site | None"
    guarded: bool
    literal: bool = False  # its key, its last argument or the value that it stores is spelled out
    chained: bool = False  # a method of a subscript or an attribute, as in `table["age"].fillna`
    may_break: bool = False  # a loop that can be left before its end
    lines: range = range(0)  # in the compiled code
    resting: bool = False
    work: int = 0
