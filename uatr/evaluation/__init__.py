"""Scores, and the report on a model. Nothing here trains."""
