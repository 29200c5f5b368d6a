"""Names that several stages must agree on. Class names come from the data, and are not here."""

import unicodedata

UNKNOWN = "unknown"
"""The label for sound unlike the training data."""
NO_SIGNAL = "no_signal"
"""The label for a dead or saturated sensor."""
RESERVED = (UNKNOWN, NO_SIGNAL)

SOURCES_TABLE = "label-sources.tsv"
"""Lists the audio that each of the label files beside it belongs to."""


def tidy(text: str) -> str:
    """One spelling for names that differ only in case, spacing or Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", text).translate({0: None, 0x200B: None}).split()).lower()
