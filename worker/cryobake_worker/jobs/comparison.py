"""Checks the pick sets' frames, then scores those that fit against each other."""

from cryobake.bakeoff.frames.check import FrameCheck, check_frames
from cryobake.bakeoff.options import VerdictOptions
from cryobake.bakeoff.verdict import judge
from cryobake.errors import InputError
from cryobake.progress import span
from cryobake_app.services import frames
from cryobake_worker.task import Done, Task


def run(task: Task) -> Done:
    options = task.options(VerdictOptions)
    held_out = _misfits(task, options)
    sets = {name: picks for name, picks in task.sets.items() if name not in held_out}
    if len(sets) < 2 or options.reference in held_out:
        reasons = " ".join(f"{name}: {message}" for name, message in held_out.items())
        raise InputError(f"{reasons} Its owner must accept the correction, or insist.")
    annotations = None
    if options.reference:
        sets[options.reference], annotations = task.loaded[options.reference].as_reference()
    verdict = judge(
        sets,
        options,
        shapes=task.catalog.shapes or None,
        annotations=annotations,
        progress=span(task.progress, 0.1, 1),
    )
    return Done(verdict.model_dump(mode="json") | {"held_out": held_out})


def _misfits(task: Task, options: VerdictOptions) -> dict[str, str]:
    """Check the frames anew, and return why each set that is still in another one is."""
    entries = {name: e for name, e in task.entries.items() if e.frame_state != "insisted"}
    sets = {name: task.sets[name] for name in entries}
    task.progress(0.05, "Checking the frames")
    checks = check_frames(
        sets,
        radius_px=task.dataset.particle_diameter_px / 2,
        reference=options.reference if options.reference in sets else None,
        shapes=task.catalog.shapes or None,
        images=task.catalog.paths or None,
    )
    news: dict[str, FrameCheck] = {
        name: check
        for name, check in checks.items()
        if frames.is_open_to_doubt(entries[name])
        and check.state not in ("unknown", entries[name].frame_state)
    }
    frames.record_later(task.store, task.job, [(entries[name], news[name]) for name in news])
    earlier = {n: frames.frame_view(e) for n, e in entries.items() if e.frame_state == "misfit"}
    return {name: v.message for name, v in (earlier | news).items() if v.state == "misfit"}
