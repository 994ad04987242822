"""The 2003 bakeoff (Zhu et al. 2004) run again, on simulated KLH, with side views as the task."""

import tempfile
from pathlib import Path

from cryobake.bakeoff.options import VerdictOptions
from cryobake.bakeoff.verdict import Verdict, judge
from cryobake.picking.options import PickOptions
from cryobake.picking.pickers import pick, teach
from cryobake.picking.table import PICKERS
from cryobake.progress import Progress, silent, span
from cryobake.simulation.klh import WIDTH_PX, write_klh_dataset

_TRAINING_PAIRS = 8


def rerun_bakeoff(pairs: int = 82, seed: int = 0, progress: Progress = silent) -> Verdict:
    """Teach every picker on other fields, and judge its picks by the paper's border and radius."""
    with tempfile.TemporaryDirectory() as scratch:
        training = write_klh_dataset(Path(scratch, "training"), _TRAINING_PAIRS, seed=2 * seed + 1)
        test = write_klh_dataset(
            Path(scratch, "test"), pairs, seed=2 * seed, progress=span(progress, 0, 0.3)
        )
        sets = {"truth": test.truth["side"]}
        for done, method in enumerate(PICKERS):
            progress(0.3 + 0.7 * done / len(PICKERS), f"Picking with {method}")
            options = PickOptions(diameter_px=test.diameter_px, method=method)
            model = teach(training.micrographs, options, examples=training.truth["side"])
            sets[method] = pick(test.micrographs, model)
    rules = VerdictOptions(radius_px=WIDTH_PX / 2, border_px=WIDTH_PX, reference="truth")
    return judge(sets, rules, shapes=dict.fromkeys(test.micrographs, test.shape))
