"""STAR files, as RELION, crYOLO and Xmipp write them. Labels go without their first underscore."""

import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

import polars as pl

from cryobake.errors import InputError
from cryobake.formats.rows import (
    Layout,
    Piece,
    Table,
    count_lines,
    read_pieces,
    read_text,
    split_words,
)

_BLOCK_START = re.compile(r"\n[ \t]*data_\S*[ \t]*(?:#.*)?\n")
_LONG_TEXT = 2**19
_NEEDS_QUOTES = r"""\s|^$|^[_#'";]|^(data|loop)_"""


def read_star(
    path: Path, columns: Collection[str] | None = None, *, numbers: Collection[str] = ()
) -> dict[str, pl.DataFrame]:
    """Read a STAR file into one table per block. A block without a loop gives one row.

    Only `columns` are kept, if given. Those in `numbers` become finite floats. All others stay
    text exactly as written, so `0001` is never 1, and `write_star` hands them back unchanged.
    """
    return {
        name: table.frame.with_columns(
            pl.Series(label, table.numbers(label))
            for label, values in table.frame.to_dict().items()
            if label in numbers and not _all_finite(values)
        )
        for name, table in read_star_tables(path, columns, numbers=numbers).items()
    }


def read_star_tables(
    path: Path, columns: Collection[str] | None = None, *, numbers: Collection[str] = ()
) -> dict[str, Table]:
    """Read like `read_star`, into tables that can name the line of a bad value."""
    blocks: dict[str, Table] = {}
    for table in read_pieces(scan_star(path), columns, numbers):
        if blocks.setdefault(table.layout.block, table) is not table:
            raise InputError(f"{path.name}: has two different blocks data_{table.layout.block}")
    return blocks


def scan_star(path: Path) -> Iterator[Piece]:
    """Yield the rows of each block that has labels, unparsed."""
    block, line = _Block(path, None), 1
    for text in read_text(path):
        start = 0
        while start < len(text):
            end = text.index("\n", start) + 1
            words = split_words(text[start:end])
            if len(words) == 1 and words[0].startswith("data_"):
                yield from block.close()
                block = _Block(path, words[0].removeprefix("data_"))
            elif words and not block.take_heading(words, text[start:end], line):
                end = _end_of_rows(text, end)
                rows = text[start:end]
                yield block.rows(rows, line)
                line += count_lines(rows) - 1
            start, line = end, line + 1
    yield from block.close()


def write_star(target: Path | IO[bytes], blocks: Mapping[str, pl.DataFrame]) -> None:
    """Write each table as a block with a loop. Numbers keep all their digits."""
    with target.open("wb") if isinstance(target, Path) else nullcontext(target) as stream:
        for name, table in blocks.items():
            stream.write(star_heading(name, table.columns).encode())
            texts = [column for column in table.get_columns() if column.dtype == pl.String]
            table.with_columns(_quoted(column) for column in texts).write_csv(
                stream, include_header=False, separator=" ", quote_style="never", null_value='""'
            )


def star_heading(block: str, labels: list[str]) -> str:
    """Return the lines above a block's rows. Without the version, RELION takes a file for 3.0's."""
    numbered = "".join(f"_{label} #{number}\n" for number, label in enumerate(labels, start=1))
    return f"\n# version 30001\n\ndata_{block}\n\nloop_\n{numbered}"


@dataclass
class _Block:
    """The heading of the block being read."""

    path: Path
    name: str | None
    labels: list[str] = field(default_factory=list)
    values: list[str] = field(default_factory=list)
    """The values beside the labels, in a block without a loop."""
    line: int = 0
    looped: bool = False
    has_rows: bool = False

    def take_heading(self, words: list[str], text: str, line: int) -> bool:
        """Take in a line of the heading, or return False for a row."""
        if self.name is None:
            raise InputError(f"{self.path.name}, line {line}: not a STAR file (data_ is expected)")
        if self.has_rows:
            return False
        if words[0] == "loop_":
            self.looped, self.labels, self.values = True, [], []
        elif text.lstrip().startswith("_") and not (self.looped and self._is_row(words)):
            self.labels.append(words[0][1:])
            self.line = self.line or line
            if not self.looped:
                value = " ".join(words[1:])
                self.values.append(f"'{value}'" if '"' in value else f'"{value}"')
        elif not (self.looped and self.labels):
            raise InputError(f"{self.path.name}, line {line}: values without loop_ and labels")
        else:
            return False
        return True

    def rows(self, text: str, line: int) -> Piece:
        self.has_rows = True
        return Piece(self.path, line, text, Layout(tuple(self.labels), None, self.name or ""))

    def close(self) -> Iterator[Piece]:
        if self.labels and not self.has_rows:
            yield self.rows(" ".join(self.values) + "\n", self.line)

    def _is_row(self, words: list[str]) -> bool:
        """Tell a first row whose first value starts with an underscore from one more label."""
        return len(words) == len(self.labels) > 2


def _end_of_rows(text: str, start: int) -> int:
    # Polars searches long text several times faster than `str` does.
    is_long = len(text) - start > _LONG_TEXT
    if not (
        pl.Series([text]).str.contains("data_", literal=True)[0]
        if is_long
        else "data_" in text[start:]
    ):
        return len(text)
    following = _BLOCK_START.search(text, start - 1)
    return following.start() + 1 if following else len(text)


def _all_finite(values: pl.Series) -> bool:
    return values.dtype.is_float() and not values.has_nulls() and values.is_finite().all()


def _quoted(cells: pl.Series) -> pl.Series:
    needs_quotes = cells.str.contains(_NEEDS_QUOTES)
    if not needs_quotes.any():
        return cells
    impossible = cells.filter(cells.str.contains(r"""[\r\n]|"\s.*'\s|'\s.*"\s"""))
    if len(impossible):
        raise InputError(f"{impossible[0]!r} cannot be written in a STAR file")
    quoted = ("'" + cells + "'").zip_with(cells.str.contains(r'"\s'), '"' + cells + '"')
    return quoted.zip_with(needs_quotes, cells).alias(cells.name)
