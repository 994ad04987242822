"""Teaches a picker, then picks every micrograph: in parts, if there are many."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from cryobake.errors import InputError
from cryobake.picking import pickers
from cryobake.picking.model import PickModel, load_model, save_model
from cryobake.picking.options import PickOptions
from cryobake.picking.reference_files import read_references
from cryobake.picking.table import PICKERS
from cryobake.picks import PickSet
from cryobake.progress import Progress, span
from cryobake_app.schemas.job_requests import PickingRequest
from cryobake_app.services.job_inputs import MODEL_FILE, borrowed_file
from cryobake_app.store.columns import Json
from cryobake_app.store.pick_tables import PickTable, read_table, write_table
from cryobake_worker.new_entries import save_picks
from cryobake_worker.task import Done, Split, Task


def run(task: Task) -> Done | Split:
    names = list(task.catalog.ids)
    if not names:
        raise InputError("The dataset has no micrographs.")
    pixels = sum(shape.width * shape.height for shape in task.catalog.shapes.values())
    count = min(task.parts_for(pixels), len(names))
    model = _teach(task, span(task.progress, 0, 0.4 / count))
    if count == 1:
        picks = pickers.pick(task.catalog.paths, model, progress=span(task.progress, 0.4, 1))
        return _done(task, model, picks)
    save_model(model, task.folder / MODEL_FILE)
    bounds = [len(names) * part // count for part in range(count + 1)]
    return Split([{"micrographs": names[a:b]} for a, b in pairwise(bounds)])


def run_part(task: Task, part: Json) -> Done:
    paths = {
        name: task.catalog.paths[name] for name in part["micrographs"] if name in task.catalog.ids
    }
    picks = pickers.pick(paths, _taught(task), progress=task.progress)
    write_table(PickTable.of(picks), task.folder)
    return Done()


def join(task: Task, folders: Sequence[Path]) -> Done:
    return _done(task, _taught(task), PickTable.joined([read_table(f) for f in folders]).picks)


def _teach(task: Task, progress: Progress) -> PickModel:
    request, paths = task.options(PickingRequest), task.catalog.paths
    if request.model:
        changes = request.model_dump(
            include={"diameter_px", "threshold", "contrast"}, exclude_defaults=True
        )
        return load_model(borrowed_file(task.store, request.model)).adapted(**changes)
    references = None
    if request.references:
        file = borrowed_file(task.store, request.references)
        references = read_references(file, next(iter(paths.values())), request.reference_scale)
    examples = task.sets[request.examples] if request.examples else None
    options = task.options(PickOptions)
    return pickers.teach(
        paths, options, examples=examples, references=references, progress=progress
    )


def _taught(task: Task) -> PickModel:
    return load_model(task.store.files.path(f"{task.job.folder}/{MODEL_FILE}"))


def _done(task: Task, model: PickModel, picks: PickSet) -> Done:
    save_model(model, task.folder / MODEL_FILE)
    header, method = model.header, model.header.options.method
    taught = f" Taught on {header.examples:,} examples." if header.examples else ""
    description = f"Cryobake's {method} picker: {PICKERS[method].summary.rstrip('.')}.{taught}"
    result = {
        "method": method,
        "threshold": header.threshold,
        "contrast": "bright" if header.sign > 0 else "dark",
        "examples": header.examples,
        "micrographs": len(picks.micrographs),
    }
    return Done(result, save_picks(task, picks, method, description))
