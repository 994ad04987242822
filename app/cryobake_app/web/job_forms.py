"""Makes the form that starts a job from its request's model."""

from collections.abc import Mapping
from dataclasses import dataclass

from cryobake.picking.table import PICKERS
from cryobake_app.fields import Field, fields_of
from cryobake_app.schemas.common import EVERYTHING
from cryobake_app.schemas.datasets import DatasetView
from cryobake_app.schemas.job_kinds import JOB_KINDS
from cryobake_app.schemas.jobs import JobFilter
from cryobake_app.schemas.stacks import StackView
from cryobake_app.services import entries, jobs, stacks
from cryobake_app.services.access import Caller

_FIRST = ("pick_set", "sets", "reference", "method", "examples", "classes", "diameter_angstrom")
"""These come first, in this order. The others are folded away."""
_UNITS = {"px": "px", "angstrom": "Å", "deg": "°", "kv": "kV", "mm": "mm"}
_LABELS = {
    "sets": "Pick sets",
    "cs_mm": "Cs (mm)",
    "ctf_table": "CTF table",
    "cc_threshold": "CC threshold",
}


@dataclass(frozen=True)
class Control:
    """One field of a form."""

    field: Field
    label: str
    choices: dict[str, str] | None
    """What to show for each value."""
    chosen: list[str]
    is_first: bool


def controls(
    caller: Caller, kind: str, subject: DatasetView | StackView, preset: Mapping[str, str]
) -> list[Control]:
    """List a job's controls, with what the caller can choose from. `preset` fills some in."""
    fields = {field.name: field for field in fields_of(JOB_KINDS[kind].request)}
    offered = {f.name: {c: c for c in f.choices} for f in fields.values() if f.choices}
    chosen = {name: [value] for name, value in preset.items()}
    if isinstance(subject, DatasetView):
        sets = entries.list_entries(caller, subject.id, EVERYTHING).items
        names = {entry.name: entry.name for entry in sets if entry.frame.state != "misfit"}
        offered |= dict.fromkeys(("sets", "pick_set", "examples", "reference"), names)
        if any(entry.is_reference and not entry.is_hidden for entry in sets):
            offered["reference"] = {"": "The dataset's reference, if it is ticked"} | names
        chosen["sets"] = [entry.name for entry in sets if not (entry.is_draft or entry.is_hidden)]
    elif subject.contents:
        offered["particle_file"] = {name: name for name in subject.contents.particle_files}
    if "references" in fields:
        offered["references"] = _results(caller, "class-means", "classification") | _maps(caller)
    if kind == "picking":
        offered["model"] = _results(caller, "picking")
        offered["method"] = {name: f"{name}: {row.summary}" for name, row in PICKERS.items()}
    order = [name for name in _FIRST if name in fields]
    return [
        Control(
            field,
            _label(field.name),
            offered.get(field.name),
            chosen.get(field.name, [] if field.default is None else [str(field.default)]),
            field.name in order,
        )
        for field in (fields[name] for name in dict.fromkeys([*order, *fields]))
    ]


def _label(name: str) -> str:
    words, _, last = name.replace("_", " ").rpartition(" ")
    label = f"{words} ({_UNITS[last]})" if last in _UNITS else f"{words} {last}".strip()
    return _LABELS.get(name, label[0].upper() + label[1:])


def _results(caller: Caller, *kinds: str) -> dict[str, str]:
    return {
        job.id: f"{job.subject}: {job.options['method']} {kind}, {job.created_at:%Y-%m-%d %H:%M}"
        for kind in kinds
        for job in jobs.list_jobs(caller, JobFilter(kind=kind, state="succeeded")).items
    }


def _maps(caller: Caller) -> dict[str, str]:
    """List the stacks that are one MRC file, and so may be means or a map."""
    return {
        stack.id: f"{stack.name}: its MRC file"
        for stack in stacks.list_stacks(caller, EVERYTHING).items
        if stack.contents and not stack.contents.particle_files
    }
