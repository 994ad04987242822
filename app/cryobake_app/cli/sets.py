"""Reads the SET and NAME=PATH arguments that commands take."""

import os
from collections import Counter
from collections.abc import Collection, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from cryobake.errors import InputError
from cryobake.formats.options import ReadOptions
from cryobake.parallel import thread_map
from cryobake_app.cli.console import note

if TYPE_CHECKING:
    from cryobake.formats.pick_files import PickImport
    from cryobake.picks import PickSet


def read_sets(
    specs: Sequence[str],
    options: ReadOptions | None = None,
    *,
    micrographs: Collection[str] | None = None,
) -> dict[str, "PickSet"]:
    """Return the picks of `read_aligned`."""
    imports = read_aligned(specs, options, micrographs=micrographs)
    return {name: read.picks for name, read in imports.items()}


def read_aligned(
    specs: Sequence[str],
    options: ReadOptions | None = None,
    *,
    micrographs: Collection[str] | None = None,
) -> dict[str, "PickImport"]:
    """Read sets by name, with one name for each micrograph, and say how each was read.

    With `micrographs`, those are the names, and picks on other micrographs are left out.
    """
    imports = read_imports(specs, options, micrographs=micrographs)
    return imports if micrographs is not None else aligned(imports, specs)


def aligned(imports: dict[str, "PickImport"], specs: Sequence[str]) -> dict[str, "PickImport"]:
    """Give each micrograph one name in all the sets that were read from `specs`."""
    from cryobake.formats.names import align_names

    if len(imports) < 2:
        return imports
    sets = align_names({name: read.picks for name, read in imports.items()})
    names = {name: picks.micrographs for name, picks in sets.items()}
    uses = Counter(micrograph for own in names.values() for micrograph in own)
    lone_files = all(r.report.named_by_files and r.report.files == 1 for r in imports.values())
    if lone_files and len(uses) > 1 and all(path_of(spec).is_file() for spec in specs):
        note("These files name no micrograph, so they are taken to be of the same one.")
        names = dict.fromkeys(names, (min(uses),))
    else:
        for name, own in names.items():
            _note_unshared(name, own, uses)
    return {name: read.with_names(names[name]) for name, read in imports.items()}


def read_imports(
    specs: Sequence[str],
    options: ReadOptions | None = None,
    *,
    micrographs: Collection[str] | None = None,
) -> dict[str, "PickImport"]:
    """Read each set by itself, and say how it was read."""
    from cryobake.formats.pick_files import read_picks

    paths, imports = _named_paths(specs), {}
    reads = thread_map(
        partial(read_picks, options=options, micrographs=micrographs), [*paths.values()]
    )
    for name, read in zip(paths, reads, strict=True):
        imports[name] = read
        note(f"{name}: {read.report.summary()}")
        for remark in read.report.notes:
            note(f"  {remark}")
    return imports


def path_of(spec: str) -> Path:
    """Return the path in a SET or NAME=PATH argument."""
    return _split(spec)[1]


def refuse_overwriting(output: Path, specs: Sequence[str], *others: Path | None) -> None:
    """Refuse an output that is one of the sets, or another input."""
    for source in filter(None, (*map(path_of, specs), *others)):
        if output.resolve() == source.resolve():
            raise InputError(f"{output.name}: is also the input; write to another name")


def _split(spec: str) -> tuple[str, Path]:
    """Return the name, if one is given, and the path. A path may itself contain `=`."""
    name, equals, path = spec.partition("=")
    if equals and path and "/" not in name and not os.path.lexists(spec):
        return name, Path(path).expanduser()  # no shell expands a ~ after the =
    return "", Path(spec)


def _named_paths(specs: Sequence[str]) -> dict[str, Path]:
    """Name each set by its stem or, where two would clash, by more of its path."""
    given, paths = zip(*map(_split, specs), strict=True) if specs else ((), ())
    names = [name or _stem(path) for name, path in zip(given, paths, strict=True)]
    for longer in (lambda path: path.name, str):
        uses = Counter(names)
        names = [
            name if chosen or uses[name] == 1 else longer(path)
            for name, chosen, path in zip(names, given, paths, strict=True)
        ]
    if len(set(names)) < len(names):
        twice = max(names, key=names.count)
        raise InputError(f"two sets are named {twice!r}; tell them apart with NAME=PATH")
    return dict(zip(names, paths, strict=True))


def _stem(path: Path) -> str:
    """Drop the extension, which the end of a number, as in `cut_0.3`, is not."""
    whole = Path(os.path.abspath(path))  # noqa: PTH100 (keeps a link's name)
    return whole.name if whole.suffix[1:].isdigit() else whole.stem.removesuffix(".tar")


def _note_unshared(name: str, micrographs: Sequence[str], uses: Counter[str]) -> None:
    from cryobake.formats.import_report import counted, some_of
    from cryobake.formats.names import suffix_advice

    if alone := [micrograph for micrograph in micrographs if uses[micrograph] == 1]:
        advice = suffix_advice(alone, uses.keys() - micrographs)
        count = counted(len(alone), "micrograph")
        note(f"{name}: no other set has {count}: {some_of(alone)}.{advice}")
