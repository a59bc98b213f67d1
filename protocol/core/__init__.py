"""What every layer may know: rows, classes, predictions, metrics, options and notes."""
