"""Labelling recordings from AIS, as a manifest that `make features` takes."""
