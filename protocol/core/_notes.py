"""A note: something that a reader of the results should know, and that stops nothing."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Note:
    """A message with a stable `code`, and the dataset and model that it is about, if any."""

    code: str
    message: str
    dataset: str | None = None
    model: str | None = None

    def __str__(self) -> str:
        return self.message
