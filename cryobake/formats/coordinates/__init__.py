"""Pick-file readers: one module per format, listed in `table.py`."""
