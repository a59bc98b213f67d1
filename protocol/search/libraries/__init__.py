"""What boosters and networks need beyond scikit-learn's conventions. None is imported here."""
