"""AIS: the reports that ships send, their tracks, and matching them to what was heard."""
