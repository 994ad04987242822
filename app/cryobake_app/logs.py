"""Logging for the server and its workers."""

import logging
import sys

from pythonjsonlogger.json import JsonFormatter


def configure_logging() -> None:
    """Log to stderr: one JSON object a line, or on a terminal just the problems, as text."""
    handler = logging.StreamHandler()
    on_terminal = sys.stderr.isatty()
    if not on_terminal:
        handler.setFormatter(JsonFormatter("{levelname}{name}{message}", style="{", timestamp=True))
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    for name in ("cryobake_app", "cryobake_worker"):
        logging.getLogger(name).setLevel(logging.WARNING if on_terminal else logging.INFO)
