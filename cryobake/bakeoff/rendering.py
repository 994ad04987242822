"""Writes a table for a terminal, a spreadsheet, a program or a paper, each stating the rules."""

import io
import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

from cryobake.bakeoff.options import TableFormat
from cryobake.bakeoff.rules import Rules

Row: TypeAlias = dict[str, Any]

_HEADINGS = {
    "fnr": "FNR",
    "fpr": "FPR",
    "f1": "F1",
    "average_precision": "AP",
    "localisation_error_px": "error (px)",
    "radius_px": "radius (px)",
    "meets_25_10": "25/10",
}
_LATEX = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "[": "{[}",  # after a line break, these two would be read as its arguments
        "*": "{*}",
        "Å": r"\AA{}",
    }
)


@dataclass(frozen=True)
class Table:
    """Rows that all have the same columns."""

    title: str
    rules: Rules
    rows: list[Row]
    brief: str = ""
    """The columns for people to read, set off by spaces. Blank stands for all."""
    headed_by_names: bool = False
    """Whether the columns are named after sets, and must be shown as they are."""

    @property
    def caption(self) -> str:
        """The title and the rules."""
        return _printable(f"{self.title}. {self.rules}.")

    def cells(self) -> tuple[list[list[str]], list[bool]]:
        """Return the headings and rows as text, and which columns are set to the left."""
        if not self.rows:
            return [["nothing to show"]], [True]
        columns = self.brief.split() or list(self.rows[0])
        headings = columns if self.headed_by_names else map(_heading, columns)
        body = [[_shown(column, row[column]) for column in columns] for row in self.rows]
        left = [isinstance(self.rows[0][column], str) for column in columns]
        if self.headed_by_names:
            left[1:] = [False] * len(left[1:])
        return [list(map(_printable, headings)), *body], left


def _heading(column: str) -> str:
    return _HEADINGS.get(column) or " ".join(_HEADINGS.get(w, w) for w in column.split("_"))


def _shown(column: str, value: object) -> str:
    if value is None:
        return "-"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if not isinstance(value, float):
        return _printable(str(value))
    if column.endswith("threshold"):
        return repr(value)  # in full, or a cut at the printed value could lose picks
    if column == "p_value":
        return f"{value:.2g}"
    return f"{value:.4g}" if column.endswith("_px") else f"{value:.3f}"


def _printable(text: str) -> str:
    return "".join(c if c.isprintable() else " " for c in text)


def _as_text(table: Table) -> str:
    rows, left = table.cells()
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    pads = [str.ljust if is_left else str.rjust for is_left in left]
    lines = [
        "  ".join(pad(cell, width) for pad, cell, width in zip(pads, row, widths, strict=True))
        for row in rows
    ]
    return "\n".join([table.caption, "", *map(str.rstrip, lines), ""])


def _as_csv(table: Table) -> str:
    """Give the rules as columns, so that any reader takes the file and no row loses them."""
    import polars as pl

    from cryobake.formats.tables import write_csv

    rules = {f"rule_{name}": value for name, value in table.rules}
    rows = [row | rules for row in table.rows]
    frame = pl.DataFrame(rows, schema=None if rows else list(rules), infer_schema_length=None)
    write_csv(text := io.BytesIO(), frame)
    return text.getvalue().decode()


def _as_json(table: Table) -> str:
    whole = {"title": table.title, "rules": dict(table.rules), "rows": table.rows}
    return json.dumps(whole, ensure_ascii=False, allow_nan=False) + "\n"


def _as_latex(table: Table) -> str:
    rows, left = table.cells()
    headings, *body = (" & ".join(cell.translate(_LATEX) for cell in row) + r" \\" for row in rows)
    lines = [
        r"\begin{table}",
        r"\centering",
        rf"\caption{{{table.caption.translate(_LATEX)}}}",
        rf"\begin{{tabular}}{{{''.join('l' if is_left else 'r' for is_left in left)}}}",
        *[r"\hline", headings, r"\hline", *body, r"\hline"],
        r"\end{tabular}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


RENDERERS: dict[TableFormat, Callable[[Table], str]] = {
    "txt": _as_text,
    "csv": _as_csv,
    "json": _as_json,
    "tex": _as_latex,
}
