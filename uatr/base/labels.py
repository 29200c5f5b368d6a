"""Names that several stages must agree on. Class names come from the data, and are not here."""

import unicodedata

VESSEL = "vessel"
"""The label for a vessel where there is no type to give."""
BACKGROUND = "background"
"""The label for no vessel, where the model has no class for that."""
UNKNOWN = "unknown"
"""Marks audio that has no label. Models of release 0.2.0 and before also say it of unfamiliar sound."""
NO_SIGNAL = "no_signal"
"""The label for a dead or saturated sensor."""
RESERVED = (UNKNOWN, NO_SIGNAL)

SOURCES_TABLE = "label-sources.tsv"
"""Lists the audio that each of the label files beside it belongs to."""


def tidy(text: str) -> str:
    """One spelling for names that differ only in case, spacing or Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", text).translate({0: None, 0x200B: None}).split()).lower()
