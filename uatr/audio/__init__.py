"""Reading and resampling audio, block by block."""
