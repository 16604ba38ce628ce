"""From a fitted estimator to a bundle on disk."""
