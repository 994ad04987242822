"""What a truth set may say about each candidate: how sure, which class, and why it was rejected."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cryobake.formats.rows import Table

Labels: TypeAlias = dict[str, NDArray[np.object_]]
"""Text for each row, "" where blank, under the keys "confidence", "class" and "reason"."""

_REJECTED = "rejected"
_CONFIDENCES = ("certain", "probable", "unsure", _REJECTED)


def read_labels(table: Table, columns: Mapping[str, str]) -> Labels:
    """Return the labels that a table has, given each one's column.

    A row is a rejected candidate if, and only if, it comes back with a reason. A reason beside a
    confidence such as "unsure" only explains that confidence, and is dropped.
    """
    cells = {
        key: table.frame[column].cast(pl.String).str.strip_chars().fill_null("")
        for key, column in columns.items()
        if column in table
    }
    if "confidence" in cells:
        cells["confidence"] = confidence = cells["confidence"].str.to_lowercase()
        unknown = ~confidence.is_in(["", *_CONFIDENCES]).to_numpy()
        table.refuse(unknown, f"and not one of {', '.join(_CONFIDENCES)}", columns["confidence"])
        reason = pl.lit(cells.get("reason", ""))
        cells["reason"] = pl.select(
            pl.when(confidence == _REJECTED)
            .then(reason.replace("", "no reason given"))
            .when(confidence == "")
            .then(reason)
            .otherwise(pl.lit(""))
        ).to_series()
    return {key: column.to_numpy() for key, column in cells.items()}


def rows_of(labels: Labels, rows: slice | NDArray[np.int64] | NDArray[np.bool_]) -> Labels:
    """Return the labels of some rows."""
    return {key: column[rows] for key, column in labels.items()}


def joined_labels(parts: Sequence[Labels], counts: Sequence[int]) -> Labels:
    """Put labels end to end, where part i has `counts[i]` rows."""
    return {
        key: np.concatenate(
            [
                part[key] if key in part else np.full(count, "", dtype=object)
                for part, count in zip(parts, counts, strict=True)
            ]
        )
        for key in sorted({key for part in parts for key in part})
    }
