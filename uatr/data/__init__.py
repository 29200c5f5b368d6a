"""Data sets, their splits, and the feature store."""
