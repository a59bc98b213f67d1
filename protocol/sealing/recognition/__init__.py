"""Know a test set again in other data, by evidence that chance cannot explain."""

from protocol.sealing.recognition._profile import LabelledRows, Profile, Sketch
from protocol.sealing.recognition._sums import ColumnSums

__all__ = ["ColumnSums", "Profile", "LabelledRows", "Sketch"]
