"""The parts of `SealedClassifier` and `SealedSplit` that know nothing of a study's steps."""
