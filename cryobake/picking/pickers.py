"""Teach a picker once, then pick any number of micrographs with it."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from cryobake.arrays import Points
from cryobake.errors import InputError
from cryobake.parallel import thread_map
from cryobake.picking.field import Field, load_field
from cryobake.picking.model import ModelHeader, PickModel
from cryobake.picking.options import PickOptions
from cryobake.picking.peaks import Peaks
from cryobake.picking.protocol import Lesson, References, method_named
from cryobake.picking.seeds import particle_sign
from cryobake.picking.table import PICKERS
from cryobake.picks import PickSet
from cryobake.progress import Progress, silent, span

_SAMPLED_MICROGRAPHS = 8
_EXAMPLE_MICROGRAPHS = 40


def pick_particles(
    micrographs: Mapping[str, Path],
    options: PickOptions,
    *,
    examples: PickSet | None = None,
    references: References | None = None,
    progress: Progress = silent,
) -> PickSet:
    """`teach` a picker, then `pick` all of `micrographs` with it."""
    teaching, picking = span(progress, 0, 0.4), span(progress, 0.4, 1)
    model = teach(micrographs, options, examples=examples, references=references, progress=teaching)
    return pick(micrographs, model, progress=picking)


def teach(
    micrographs: Mapping[str, Path],
    options: PickOptions,
    *,
    examples: PickSet | None = None,
    references: References | None = None,
    progress: Progress = silent,
) -> PickModel:
    """Teach the picker that `options` names, from a sample of `micrographs`.

    `examples` name their micrographs as `micrographs` does, and need not mark every particle.
    """
    _check_material(micrographs, options, examples, references)
    examples = examples or PickSet.from_arrays({})
    names = _sample(micrographs, examples)
    paths = [micrographs[name] for name in names]
    reading = span(progress, 0, 0.2)
    fields = list(thread_map(lambda path: _load(path, options), paths, reading, "Reading"))
    centres = [
        _inside(field, examples.on(name), name) for name, field in zip(names, fields, strict=True)
    ]
    sign = options.sign or particle_sign(fields, centres)
    if references is not None:
        shrink = fields[0].diameter_px / options.diameter_px
        references = references._replace(scale=references.scale * shrink)
    lesson = Lesson(options, [field.signed(sign) for field in fields], centres, references)
    learnt = method_named(options.method).teach(lesson, span(progress, 0.2, 1))
    header = ModelHeader(
        options=options,
        sign=1 if sign > 0 else -1,
        threshold=learnt.threshold if options.threshold is None else options.threshold,
        examples=sum(map(len, centres)),
    )
    return PickModel(header, learnt.arrays)


def pick(
    micrographs: Mapping[str, Path], model: PickModel, *, progress: Progress = silent
) -> PickSet:
    """Return scored picks, best first on each micrograph. Each is picked on its own."""
    header, method = model.header, method_named(model.header.options.method)

    def pick_one(path: Path) -> Peaks:
        field = _load(path, header.options).signed(header.sign)
        peaks = method.find(field, model.arrays)
        order = np.argsort(-peaks.score, kind="stable")
        peaks = peaks.take(order[peaks.score[order] >= header.threshold])
        return Peaks(field.to_micrograph(peaks.xy).round(1), peaks.score)

    results = thread_map(pick_one, list(micrographs.values()), progress, "Picking")
    found = dict(zip(micrographs, results, strict=True))
    return PickSet.from_arrays(
        {name: peaks.xy for name, peaks in found.items()},
        {name: peaks.score for name, peaks in found.items()},
    )


def _load(path: Path, options: PickOptions) -> Field:
    return load_field(path, options.diameter_px, PICKERS[options.method].px_per_diameter)


def _check_material(
    micrographs: Mapping[str, Path],
    options: PickOptions,
    examples: PickSet | None,
    references: References | None,
) -> None:
    if not micrographs:
        raise InputError("there are no micrographs to pick")
    if examples is not None and not any(len(examples.on(name)) for name in micrographs):
        raise InputError(
            f"none of the examples lies on the micrographs given, such as {next(iter(micrographs))}"
        )
    needs = PICKERS[options.method].needs
    if needs == "examples" and examples is None:
        raise InputError(f"the {options.method} picker needs example picks")
    if needs == "templates" and examples is None and references is None:
        raise InputError(f"the {options.method} picker needs example picks, class means or a map")


def _sample(micrographs: Mapping[str, Path], examples: PickSet) -> list[str]:
    """Choose the micrographs with most examples, and others spread evenly through the set."""
    marked = [name for name in micrographs if len(examples.on(name))]
    marked.sort(key=lambda name: -len(examples.on(name)))
    others = [name for name in micrographs if not len(examples.on(name))]
    wanted = min(len(others), max(0, _SAMPLED_MICROGRAPHS - len(marked)))
    return marked[:_EXAMPLE_MICROGRAPHS] + [
        others[i * len(others) // wanted] for i in range(wanted)
    ]


def _inside(field: Field, examples_xy: Points, name: str) -> Points:
    """Return the examples in field pixels, refusing any that is well outside the micrograph."""
    xy = field.from_micrograph(examples_xy)
    last = np.array(field.pixels.shape[::-1]) - 1
    clipped: Points = np.clip(xy, 0, last)
    outside = np.abs(xy - clipped).max(axis=1) > field.diameter_px / 2
    if outside.any():
        x, y = examples_xy[outside][0]
        raise InputError(
            f"{name}: the example at ({x:g}, {y:g}) is outside the micrograph; "
            "were the examples picked at another binning?"
        )
    return clipped
