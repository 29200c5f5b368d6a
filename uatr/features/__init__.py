"""The feature store: each recording's front-end output, in TFRecords."""
