"""`train`, `compare` and their results, as users get them."""
