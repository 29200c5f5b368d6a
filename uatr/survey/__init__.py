"""Classifying archives of recordings, and writing the results as tables."""
