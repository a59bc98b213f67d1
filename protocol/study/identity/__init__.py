"""What makes a model the same model."""
