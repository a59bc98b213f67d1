"""What the ledger tells. Nothing here loads a pickle or imports a model."""
