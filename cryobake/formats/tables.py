"""Tables as people type them and spreadsheets save them: CSV, TSV or columns set off by blanks."""

import csv
import io
import re
from collections.abc import Iterator, Mapping
from itertools import islice, pairwise
from pathlib import Path
from typing import IO, NamedTuple

import polars as pl

from cryobake.errors import InputError
from cryobake.formats.rows import (
    Layout,
    Piece,
    Table,
    count_lines,
    is_comment,
    read_pieces,
    read_text,
    split_words,
)

_MOST_LINES_ABOVE_ROWS = 200
_NUMBER = re.compile(r"[-+−]?(?:\d[\d.,]*|[.,]\d+)(?:[eE][-+]?\d+)?")
_DECIMAL_COMMAS = re.compile(r"\d\s+[-+]?\d")
_PIXEL_UNIT = re.compile(r"(?:[\s_]+|\s*[(\[])(?:in )?(?:px|pix|pixels?)[)\]]?$")
_FORMULA_START = r"'*[=+\-@\t\r#]"
"""What a spreadsheet would run, and `#`, which would read back as a comment."""


class _Line(NamedTuple):
    number: int
    text: str


def read_table(path: Path, aliases: Mapping[str, str] | None = None) -> Table:
    """Read a table with any separator, under any title, with or without a header.

    Columns are text; take them with `Table.numbers` and `Table.text`. A heading whose
    `plain_label` is in `aliases` gets that label, and helps to tell the header from a title.
    Columns without a heading are labelled "1", "2" and so on.
    """
    tables = read_pieces(scan_table(path, aliases or {}))
    if not tables:
        raise InputError(f"{path.name}: holds no table of numbers")
    return tables[0]


def plain_label(heading: str) -> str:
    """Reduce a heading to its letters and digits: `X-Coordinate (px)` gives `xcoordinate`."""
    return re.sub(r"[\W_]", "", _PIXEL_UNIT.sub("", heading.strip().lower()))


def scan_table(path: Path, aliases: Mapping[str, str]) -> Iterator[Piece]:
    """Yield a file's rows, unparsed. An empty file has no labels; prose yields nothing."""
    stretches = read_text(path)
    text = next(stretches, "")
    found = _find_layout(text, aliases)
    if found is None:
        return
    layout, line = found
    *above, text = text.split("\n", line - 1)
    header = f"\n{above[-1]}\n" if above and layout.labels[:1] != ("1",) else None
    while True:
        # Tables that were joined end to end repeat their header.
        rows = ("\n" + text).replace(header, "\n\n")[1:] if header else text
        yield Piece(path, line, rows, layout)
        if not (following := next(stretches, "")):
            return
        text, line = following, line + count_lines(text)


def write_csv(target: Path | IO[bytes], table: pl.DataFrame, separator: str = ",") -> None:
    """Write a table. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    guard = f"^({_FORMULA_START})"
    safe = table.with_columns(pl.col(pl.String).str.replace(guard, "'${1}"))
    safe.rename(lambda label: re.sub(guard, r"'\1", label)).write_csv(target, separator=separator)


def unguard(text: str) -> str:
    """Remove the apostrophe that `write_csv` may have put in front."""
    return text[1:] if text[:1] == "'" and re.match(_FORMULA_START, text[1:]) else text


def _find_layout(text: str, aliases: Mapping[str, str]) -> tuple[Layout, int] | None:
    """Return the layout of a table and the line on which its rows start."""
    above: list[_Line] = []
    lines = (match[0] for match in re.finditer(r".*\n", text))
    for number, line in enumerate(islice(lines, _MOST_LINES_ABOVE_ROWS), start=1):
        separator = _separator(line)
        cells = _cells(line.lstrip("#"), separator)
        numeric = [bool(_NUMBER.fullmatch(cell)) for cell in cells]
        comment = is_comment(line)
        if not comment and _is_row(cells, numeric, separator):
            return _layout_of_rows(_Line(number, line), separator, above, aliases)
        known = sum(plain_label(cell) in aliases for cell in cells)
        if known >= 2 and not any(numeric) and (separator or 2 * known > len(cells)):
            return Layout(_labels(cells, aliases), separator), number + 1
        if any(cells) and not comment:
            above.append(_Line(number, line))
    prose = above or re.search(r"(?m)^[ \t]*[^#\s,;]", text)
    return None if prose else (Layout(()), text.count("\n") + 1)


def _layout_of_rows(
    first: _Line, separator: str | None, above: list[_Line], aliases: Mapping[str, str]
) -> tuple[Layout, int]:
    """Settle the layout from the first clear row, when no line above has known headings."""
    cells = _cells(first.text, separator)
    start = first.number
    for line in reversed(above):
        headings = _cells(line.text, separator)
        if len(headings) != len(cells):
            break
        if not any(map(_NUMBER.fullmatch, headings)):
            if sum(map(bool, headings)) >= min(2, len(cells)):
                return Layout(_labels(headings, aliases), separator), line.number + 1
            break
        start = line.number  # a damaged first row, which must be reported and not skipped
    if separator == "\t" and all(_NUMBER.fullmatch(word) for word in first.text.split()):
        separator, cells = None, first.text.split()  # programs mix tabs with blanks
    while cells and not cells[-1]:
        cells.pop()
    numbered = iter(range(1, len(cells) + 1))
    labels = tuple(str(next(numbered)) if cell else f"unused {i}" for i, cell in enumerate(cells))
    return Layout(labels, separator), start


def _separator(line: str) -> str | None:
    bare = re.sub(r'"[^"]*"', "_", line) if '"' in line else line
    for separator in "\t;|":
        if separator in bare.rstrip():
            return separator
    spaced_numbers = _DECIMAL_COMMAS.search(bare) and all(map(_NUMBER.fullmatch, bare.split()[1:]))
    return "," if "," in bare and not spaced_numbers else None


def _cells(line: str, separator: str | None) -> list[str]:
    if separator is None:
        return split_words(line)
    if '"' not in line or len(line) > csv.field_size_limit():
        return [cell.strip() for cell in line.split(separator)]
    cells = next(csv.reader(io.StringIO(line), delimiter=separator, skipinitialspace=True))
    return [cell.strip() for cell in cells]


def _is_row(cells: list[str], numeric: list[bool], separator: str | None) -> bool:
    """Tell a row from a title, which may well have a number in it."""
    count, filled = sum(numeric), sum(map(bool, cells))
    if separator is None and count < filled:
        return 2 * count >= filled and any(a and b for a, b in pairwise(numeric))
    return count >= 2 or count == filled == 1


def _labels(headings: list[str], aliases: Mapping[str, str]) -> tuple[str, ...]:
    return tuple(
        aliases.get(plain_label(heading), heading) or f"unused {i}"
        for i, heading in enumerate(headings)
    )
