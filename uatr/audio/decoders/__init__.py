"""One decoder for each family of file formats. `AudioFile` is the only user."""
