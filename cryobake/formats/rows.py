"""Lines of text to typed columns: the engine under the STAR and table readers.

A scanner cuts files into `Piece`s, and `read_pieces` parses those of one layout together, a few
megabytes at a time. So a huge file is never held whole, and thousands of small ones cost a handful
of calls to the parser. Each row remembers its file and line, for messages.
"""

import csv
import io
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from cryobake.arrays import Floats, Indices, Mask
from cryobake.errors import InputError
from cryobake.limits import PICKS_PER_SET, Limit

TABLE_COLUMNS = Limit("CRYOBAKE_MAX_TABLE_COLUMNS", 1000, "columns in a table")
DOCUMENT_BYTES = Limit("CRYOBAKE_MAX_DOCUMENT_BYTES", 100 * 10**6, "bytes in a JSON or SPIDER file")

_BATCH_CHARACTERS = 2**22
_SEPARATOR = "\x1f"
_SURPLUS = "\x1e"  # the label of a column past the last, which must stay empty
_HASH = r"#(?!(?:DIV/0!|N/A|NAME\?|NULL!|NUM!|REF!|VALUE!)(?!\w))"
_COMMENT = re.compile(rf"\s*{_HASH}")
_TOKEN = re.compile(rf"""{_HASH}.*|"(.*?)"(?!\S)|'(.*?)'(?!\S)|(\S+)""")
_MISSING = ["", "<na>", "na", "n/a", "nan", "none", "null"]


class Layout(NamedTuple):
    """How rows are written. Pieces with equal layouts end up in one table."""

    labels: tuple[str, ...]
    separator: str | None = None
    """None stands for any run of white space."""
    block: str = ""
    """The name of a STAR block."""


class Piece(NamedTuple):
    """Whole lines of one file, each ending in a newline. There may be none."""

    file: Path
    line: int
    text: str
    layout: Layout


@dataclass(frozen=True)
class Table:
    """The rows of one layout, from one file or many."""

    layout: Layout
    frame: pl.DataFrame
    files: list[Path]
    offsets: Indices
    """(files + 1,): file i gave the rows `offsets[i]:offsets[i + 1]`."""
    lines: Indices
    """(rows,): each row's line in its file, from 1."""

    def __contains__(self, label: str) -> bool:
        return label in self.layout.labels

    def refuse(self, bad: Mask, cause: str, label: str | None = None) -> None:
        """Raise for the first row that is `bad`, if any, quoting its value under `label`."""
        if bad.any():
            row = int(bad.argmax())
            file = self.files[np.searchsorted(self.offsets, row, side="right") - 1]
            if label is not None:
                value = self.frame[label][row]
                column = f"column {label}" if label.isdigit() else label
                found = "is empty" if value in (None, "") else f"is {str(value)[:40]!r}"
                cause = f"{column} {found}, {cause}"
            raise InputError(f"{file.name}, line {self.lines[row]}: {cause}")

    def text(self, label: str) -> pl.Series:
        """Return a column of text without its padding. No cell may be empty."""
        cells = self.frame[label]
        if self.layout.separator:
            cells = cells.str.strip_chars()
        self.refuse((cells == "").fill_null(True).to_numpy(), "but it is needed", label)
        return cells

    def numbers(self, label: str, *, optional: bool = False) -> Floats:
        """Return a column of finite numbers. If it is `optional`, cells left empty give NaN."""
        column = self.frame[label]
        values = column.cast(pl.Float64, strict=False)
        if values.null_count() > column.null_count():
            values = self._typed_numbers(label)
        numbers = values.to_numpy()
        bad = np.isinf(numbers) if optional else ~np.isfinite(numbers)
        self.refuse(bad, "where a finite number is needed", label)
        return numbers

    def _typed_numbers(self, label: str) -> pl.Series:
        """Parse numbers as people type them: padded, with a decimal comma, or grouped in threes."""
        cells = self.frame[label].str.strip_chars().str.replace("−", "-", literal=True)
        cells = cells.str.replace_all(r"(\d)[\s'](\d{3})", "${1}${2}")
        grouped = cells.str.contains(r"^[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?$").fill_null(False)
        if (cells.str.contains(",") & ~grouped).any():
            cells = cells.str.replace(r"^([-+]?[1-9]\d{0,2})\.(\d{3}(,|$))", "${1}${2}")
            cells = cells.str.replace(",", ".")
        elif cells.str.contains(r"\.").any():
            cells = cells.str.replace_all(",", "")
        else:
            advice = "whose comma may mark decimals or thousands; save it with a decimal point"
            self.refuse(grouped.to_numpy(), advice, label)
        values = cells.cast(pl.Float64, strict=False)
        given = ~cells.str.to_lowercase().is_in(_MISSING).fill_null(True)
        self.refuse((values.is_null() & given).to_numpy(), "which is not a number", label)
        return values


def read_text(file: Path) -> Iterator[str]:
    """Yield a text file in stretches of whole lines, each ending in a newline."""
    try:
        with file.open(encoding="utf-8-sig") as stream:
            while text := stream.read(_BATCH_CHARACTERS):
                rest = stream.readline(_BATCH_CHARACTERS)
                if "\0" in text or len(rest) == _BATCH_CHARACTERS:
                    raise InputError(f"{file.name}: not lines of UTF-8 text; it may be damaged")
                text += rest
                yield text if text.endswith("\n") else text + "\n"
    except UnicodeDecodeError:
        raise InputError(f"{file.name}: not UTF-8 text; save it again as UTF-8") from None
    except OSError as error:
        raise unreadable(file, error) from error


def read_whole_text(file: Path) -> str:
    """Return a file that can only be parsed at once."""
    stretches, size = [], 0
    for text in read_text(file):
        DOCUMENT_BYTES.check(size := size + len(text), file.name)
        stretches.append(text)
    return "".join(stretches)


def unreadable(file: Path, error: OSError) -> InputError:
    """Return the error for a file that cannot be opened."""
    return InputError(f"{file.name}: {(error.strerror or 'unreadable').lower()}")


def count_lines(text: str) -> int:
    """Count newlines, several times faster than `str.count` on long text."""
    return int(np.count_nonzero(np.frombuffer(text.encode(), np.uint8) == ord("\n")))


def is_comment(line: str) -> bool:
    """Say whether a line starts with `#`, other than that of a spreadsheet's error value."""
    return bool(_COMMENT.match(line))


def split_words(line: str) -> list[str]:
    """Split a line at white space, minding quotes and dropping a `#` comment."""
    if not _has_markup(line):
        return line.split()
    return [match[match.lastindex] for match in _TOKEN.finditer(line) if match.lastindex]


def read_pieces(
    pieces: Iterable[Piece], columns: Collection[str] | None = None, numbers: Collection[str] = ()
) -> list[Table]:
    """Parse pieces into one table per layout, keeping `columns` (all, if None).

    Columns are text as written. Naming one in `numbers` is a hint that makes `Table.numbers` quick.
    """
    # Once it has freed a block this large, glibc reuses the memory of one batch for the next. Else
    # it hands every page back and faults it in again, which is a sixth of the time.
    np.empty(7 * _BATCH_CHARACTERS, np.uint8)
    builders: dict[Layout, _Builder] = {}
    for piece in pieces:
        if piece.layout not in builders:
            builders[piece.layout] = _Builder(piece.layout, _schema(piece, numbers), columns)
        builders[piece.layout].add(piece)
    return [builder.finish() for builder in builders.values()]


def _schema(piece: Piece, numbers: Collection[str]) -> pl.Schema:
    labels = piece.layout.labels
    TABLE_COLUMNS.check(len(labels), piece.file.name)
    if len(set(labels)) < len(labels):
        twice = max(labels, key=labels.count)
        raise InputError(f"{piece.file.name}: has more than one column for {twice}")
    return pl.Schema({k: pl.Float64 if k in numbers else pl.String for k in (*labels, _SURPLUS)})


@dataclass
class _Builder:
    layout: Layout
    schema: pl.Schema
    columns: Collection[str] | None
    waiting: list[Piece] = field(default_factory=list)
    waiting_characters: int = 0
    parts: list[Table] = field(default_factory=list)
    rows: int = 0

    def add(self, piece: Piece) -> None:
        if self.waiting_characters >= _BATCH_CHARACTERS // 2:
            self._parse()
        self.waiting.append(piece)
        self.waiting_characters += len(piece.text)

    def finish(self) -> Table:
        self._parse()
        counts: dict[Path, int] = {}
        for part in self.parts:
            for file, count in zip(part.files, np.diff(part.offsets).tolist(), strict=True):
                counts[file] = counts.get(file, 0) + count
        return Table(
            self.layout,
            pl.concat([part.frame for part in self.parts], how="vertical_relaxed", rechunk=False),
            list(counts),
            np.cumsum([0, *counts.values()]),
            np.concatenate([part.lines for part in self.parts]),
        )

    def _parse(self) -> None:
        pieces, labels = self.waiting, self.layout.labels
        self.waiting, self.waiting_characters = [], 0
        kept = [label for label in labels if self.columns is None or label in self.columns]
        frame = self._read(pieces, {*kept, *labels[:1], *labels[-1:], _SURPLUS})
        starts = np.cumsum([0, *(count_lines(piece.text) for piece in pieces[:-1])])
        blank = frame.select(pl.all_horizontal(pl.all().is_null())).to_series()
        rows = np.flatnonzero(~blank.to_numpy())
        offsets = np.append(np.searchsorted(rows, starts), len(rows))
        lines = rows + np.repeat([piece.line for piece in pieces] - starts, np.diff(offsets))
        frame = frame.filter(~blank) if len(rows) < len(frame) else frame
        files = [piece.file for piece in pieces]
        part = Table(self.layout, frame.select(pl.selectors.by_name(kept)), files, offsets, lines)
        expected = f"values than the {len(labels)} expected"
        if frame[_SURPLUS].null_count() < len(frame):
            part.refuse(frame[_SURPLUS].is_not_null().to_numpy(), f"more {expected}")
        if labels and not self.layout.separator and frame[labels[-1]].has_nulls():
            part.refuse(frame[labels[-1]].is_null().to_numpy(), f"fewer {expected}")
        self.parts.append(part)
        self.rows += len(rows)
        PICKS_PER_SET.check(self.rows, files[-1].name)

    def _read(self, pieces: list[Piece], wanted: set[str]) -> pl.DataFrame:
        """Return one row for each line, blank ones included."""
        body, separator, quoted = _delimit(pieces, self.layout.separator)
        names = {str(i): label for i, label in enumerate(self.schema)}
        source = separator.join(names).encode() + b"\n" + body

        def read(types: Iterable[pl.DataType]) -> pl.DataFrame:
            frame = pl.read_csv(
                source,
                schema=dict(zip(names, types, strict=True)),
                columns=[name for name, label in names.items() if label in wanted],
                separator=separator,
                quote_char='"' if quoted else None,
                truncate_ragged_lines=True,
            )
            frame.columns = [names[name] for name in frame.columns]
            return frame

        try:
            return read(self.schema.values())
        except pl.exceptions.ComputeError:  # left as text for `Table.numbers` to mend or report
            return read([pl.String()] * len(names))


def _delimit(pieces: list[Piece], separator: str | None) -> tuple[bytes, str, bool]:
    """Return the lines with one character between cells, that character, and if any is quoted."""
    text = "".join(piece.text for piece in pieces)
    if separator is None and not _has_markup(text) and text.isascii():
        return _squeeze(text), " ", False
    if separator and '"' not in text and "#" not in text and " \n" not in text:
        return text.encode(), separator, False
    rows = (row for piece in pieces for row in _split_lines(piece, separator))
    return "".join(_SEPARATOR.join(row) + "\n" for row in rows).encode(), _SEPARATOR, True


def _has_markup(text: str) -> bool:
    return '"' in text or "'" in text or "#" in text


def _squeeze(text: str) -> bytes:
    """Keep the blank that follows each word, as a space, and drop all other blanks."""
    codes = np.frombuffer(text.replace("\t", " ").encode(), np.uint8)
    word, keep = codes > ord(" "), codes == ord("\n")
    keep |= word
    keep[1:] |= word[:-1]
    # Polars filters bytes several times faster than numpy's boolean indexing.
    return pl.Series(codes).filter(pl.Series(keep)).to_numpy().tobytes()


def _split_lines(piece: Piece, separator: str | None) -> Iterator[list[str]]:
    """Yield the cells of each line, quoted for the parser: the slow way, for any markup."""
    if separator is None:
        for line in piece.text.split("\n")[:-1]:
            yield [_quote(word) for word in split_words(line)]
        return
    lines = ("\n" if is_comment(line) else line for line in io.StringIO(piece.text))
    reader, done = csv.reader(lines, delimiter=separator, skipinitialspace=True), 0
    try:
        for cells in reader:
            if cells and cells[-1].endswith("\n") and reader.line_num == count_lines(piece.text):
                raise csv.Error("a quote is never closed")
            yield [cell and _quote(cell) for cell in map(str.strip, cells)]
            yield from [[]] * (reader.line_num - done - 1)  # a quoted cell ran over several lines
            done = reader.line_num
    except csv.Error as error:
        raise InputError(f"{piece.file.name}, line {piece.line + done}: {error}") from error


def _quote(cell: str) -> str:
    return '"' + cell.replace('"', '""') + '"'
