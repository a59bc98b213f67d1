"""The errors that `protocol` raises. Each message names the cause and the way on."""

from collections.abc import Iterable
from difflib import get_close_matches

__all__ = ["InputError", "ProtocolError", "SealedError"]


class ProtocolError(Exception):
    """The base of every error that `protocol` raises on purpose.

    Examples
    --------
    >>> import protocol
    >>> try:
    ...     protocol.read_dataset("sonnar")
    ... except protocol.ProtocolError as error:
    ...     print(type(error).__name__)
    InputError
    """


class SealedError(ProtocolError):
    """A step would break a rule of the seal, or the record is not as it was written.

    Examples
    --------
    >>> import protocol
    >>> iris = protocol.read_dataset("iris")
    >>> split = protocol.seal(iris.X, iris.y)
    >>> try:
    ...     split.X_test
    ... except protocol.SealedError as error:
    ...     print(str(error)[:17])
    X_test is sealed.
    """


class InputError(ProtocolError, ValueError):
    """The data, the plan or an argument cannot be used.

    Examples
    --------
    >>> import protocol
    >>> try:
    ...     protocol.Dataset([[1], [2], [3]], ["a", "b"])
    ... except ValueError as error:
    ...     print(type(error).__name__)
    InputError
    """


def suggestion(name: object, known: Iterable[object]) -> str:
    """Return the sentence that follows an unknown name: the nearest known one, or a list."""
    names = [str(each) for each in known]
    by_lower = {each.lower(): each for each in names}
    if nearest := get_close_matches(str(name).lower(), by_lower, n=1):
        return f'Did you mean "{by_lower[nearest[0]]}"?'
    more = f" and {len(names) - 20} more" if len(names) > 20 else ""
    return f"Choose from: {', '.join(names[:20])}{more}." if names else "There is none to choose."


def refuse(problems: Iterable[str]) -> None:
    """Raise one `InputError` that lists every problem; do nothing when there is none."""
    found = list(dict.fromkeys(problems))
    if len(found) == 1:
        raise InputError(found[0])
    if found:
        lines = "".join("\n- " + problem.replace("\n", "\n  ") for problem in found)
        raise InputError(f"{len(found)} problems:{lines}")
