"""The numerical parts that single methods are built from. None knows of folds or limits."""
