"""Writes a stored pick set in any format."""

from pathlib import Path

from cryobake.formats.exports import EXPORTS, read_optics, write_picks
from cryobake.formats.names import has_image_extension
from cryobake_app.schemas.entries import ExportOptions
from cryobake_app.services import access
from cryobake_app.services.access import Caller
from cryobake_app.services.catalog import catalog_of, ctf_path
from cryobake_app.services.entry_picks import load_entry, source_groups


def export_entry(
    caller: Caller, entry_id: str, options: ExportOptions, folder: Path
) -> tuple[Path, str]:
    """Write the corrected and edited picks into `folder`; return the file and a name for it."""
    with caller.store.read() as db:
        entry = access.entry(db, caller, entry_id)
        dataset = entry.dataset
    catalog = catalog_of(caller.store, dataset)
    picks = load_entry(catalog, entry).particles
    if options.min_score is not None and picks.score is not None:
        picks = picks.where(picks.score >= options.min_score)
    # The picker's own name for a micrograph is the one its project knows, if it is a file's name.
    sources = source_groups(catalog, entry.table_folder)
    own = {name: source for name, (source, _) in sources.items() if has_image_extension(source)}
    picks = picks.renamed({name: own.get(name, name) for name in picks.micrographs})
    zipped = options.per_micrograph or EXPORTS[options.format].pooled is None
    suffix = f".{options.format}{'.zip' * zipped}"
    ctfs = ctf_path(caller.store, dataset)
    write_picks(
        picks,
        folder / f"picks{suffix}",
        box_px=options.box_px or max(1, round(dataset.particle_diameter_px)),
        optics=read_optics(ctfs) if ctfs and options.format == "star" else None,
    )
    return folder / f"picks{suffix}", entry.name + suffix
