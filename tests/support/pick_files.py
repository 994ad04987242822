"""Small pick files, written without the code under test."""

from cryobake.formats.options import ReadOptions
from cryobake.formats.pick_files import read_picks


def write_files(folder, files):
    """Write text or bytes under each relative path, and return the folder."""
    for name, content in files.items():
        file = folder / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def star(labels, *rows, block=""):
    """Return a STAR block with a loop. `labels` is one string, as is each row."""
    heading = "".join(f"_{label} #{i}\n" for i, label in enumerate(labels.split(), start=1))
    return f"\ndata_{block}\n\nloop_\n{heading}" + "".join(f"{row} \n" for row in rows)


def xy_star(*rows):
    return star("rlnCoordinateX rlnCoordinateY", *rows)


def read_text_as(folder, name, content, **options):
    """Write one file and import it."""
    return read_picks(write_files(folder, {name: content}) / name, ReadOptions(**options))


def as_lists(picks):
    return {name: xy.tolist() for name, xy in picks.items()}
