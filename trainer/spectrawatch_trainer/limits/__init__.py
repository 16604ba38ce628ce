"""From distances to limits, error rates and alarm thresholds."""
