"""`update`, `transfer` and `challenge`: work that starts from an existing model."""
