"""The model file, and the classifier that runs it. No training library is imported here."""
