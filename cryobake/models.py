"""Base classes for what goes into a computation and what comes out, where it travels as JSON.

This module and every `options.py` import pydantic alone, since help texts are built from them.
"""

from typing import NamedTuple

from pydantic import BaseModel, ConfigDict


class Options(BaseModel):
    """Choices for one computation. One model feeds the REST body, the form and the flags."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        defer_build=True,
    )


class Report(BaseModel):
    """A result, or the part of one that is small enough for JSON."""

    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True, defer_build=True)


class Shape(NamedTuple):
    """A micrograph's size in pixels. An array of it has the shape (height, width)."""

    width: int
    height: int
