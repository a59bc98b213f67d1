"""Any rows as an Arrow table and a layout in JSON, and back exactly, without pickle."""

from protocol.sealing.storing._containers import from_file, to_table
from protocol.sealing.storing._doubts import doubtful_parts, require_equal

__all__ = ["doubtful_parts", "from_file", "require_equal", "to_table"]
