"""The public classes, over `plan`, `identity`, `steps` and `record`."""
