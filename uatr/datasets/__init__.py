"""Labelled data sets: their layouts on disk, their checks and their splits."""
