"""The public functions, such as `train`, `compare` and `update`, and their results."""
