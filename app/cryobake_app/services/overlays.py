"""How pick sets differ, mark by mark, by the very rules that score them."""

import numpy as np

from cryobake.arrays import Indices, Mask
from cryobake.bakeoff.grouping import group_picks
from cryobake.bakeoff.options import CompareOptions
from cryobake.bakeoff.outcomes import Outcome, pick_outcomes
from cryobake_app.schemas.viewer import Disagreement, Dispute, Disputes, Fates, Pairing, Rivals
from cryobake_app.services import access
from cryobake_app.services.access import Caller
from cryobake_app.services.catalog import Catalog, catalog_of
from cryobake_app.services.entry_picks import Loaded, load_entry
from cryobake_app.services.job_inputs import with_defaults
from cryobake_app.services.problems import NotFoundError
from cryobake_app.services.sheets import located
from cryobake_app.store.tables import Dataset, Entry

_WRONG = (Outcome.UNMATCHED, Outcome.DUPLICATE)
_FATES = np.array([outcome.name.lower() for outcome in Outcome])


def fates(caller: Caller, micrograph_id: str, pairing: Pairing) -> Fates:
    """Say which marks on one micrograph are matched, missed and extra."""
    entry, catalog, name = located(caller, pairing.truth, micrograph_id)
    truth, test = (
        load_entry(catalog, each, [name])
        for each in _entries(caller, entry.dataset_id, [pairing.truth, pairing.test])
    )
    of_truth, of_test = _outcomes(entry.dataset, catalog, truth, test, pairing)
    return Fates(truth=_FATES[of_truth].tolist(), test=_FATES[of_test].tolist())


def disagreement(caller: Caller, dataset_id: str, pairing: Pairing) -> Disagreement:
    """Count each micrograph's false negatives and false positives."""
    pair = _entries(caller, dataset_id, [pairing.truth, pairing.test])
    catalog = catalog_of(caller.store, dataset := pair[0].dataset)
    counts = dict.fromkeys(catalog.names, 0)
    if catalog.ids:
        truth, test = (load_entry(catalog, entry) for entry in pair)
        outcomes = _outcomes(dataset, catalog, truth, test, pairing)
        for loaded, outcome in zip((truth, test), outcomes, strict=True):
            wrong = np.append(0, np.isin(outcome, _WRONG).cumsum())
            for name, rows in loaded.table.groups.items():
                counts[catalog.ids[name]] += int(wrong[rows.stop] - wrong[rows.start])
    return Disagreement(by_micrograph=counts)


def disputes(caller: Caller, entry_id: str, micrograph_id: str, rivals: Rivals) -> Disputes:
    """List the spots on which a set and its rivals differ, and that its owner has not settled."""
    entry, catalog, name = located(caller, entry_id, micrograph_id)
    own = load_entry(catalog, entry, [name]).table
    sets = {
        other.name: load_entry(catalog, other, [name]).particles
        for other in _entries(caller, entry.dataset_id, rivals.against)
    } | {entry.name: own.picks}
    groups = group_picks(sets, entry.dataset.particle_diameter_px / 2)
    marks = groups.members[:, groups.names.index(entry.name)]
    settled = np.append(own.has("confidence") | own.has("rejection"), False)[marks]
    votes = groups.votes
    found = [
        Dispute(
            x=groups.candidates.xy[row, 0],
            y=groups.candidates.xy[row, 1],
            mark=int(marks[row]) if marks[row] >= 0 else None,
            picked_by=np.array(groups.names)[votes[row]].tolist(),
        )
        for row in np.flatnonzero(~settled & ~votes.all(axis=1))
    ]
    return Disputes(items=sorted(found, key=lambda dispute: -len(dispute.picked_by)))


def _entries(caller: Caller, dataset_id: str, ids: list[str]) -> list[Entry]:
    with caller.store.read() as db:
        found = [access.entry(db, caller, id) for id in ids]
        if any(entry.dataset.id != dataset_id for entry in found):
            raise NotFoundError("This dataset has no such pick set.")
        return found


def _outcomes(
    dataset: Dataset, catalog: Catalog, truth: Loaded, test: Loaded, pairing: Pairing
) -> tuple[Indices, Indices]:
    """Return an `Outcome` for every row of each table."""
    rules = pairing.model_dump(include={"matching", "radius_px", "border_px"})
    options = CompareOptions(**with_defaults(rules, dataset, catalog))
    reference, annotations = truth.as_reference()
    picks, offered = test.table.picks, test.is_particle
    if pairing.min_score is not None and picks.score is not None:
        offered = offered & (picks.score >= pairing.min_score)
    found = pick_outcomes(
        reference, picks.where(offered), options, shapes=catalog.shapes, annotations=annotations
    )
    return _spread(found.truth, ~truth.table.has("rejection")), _spread(found.test, offered)


def _spread(outcomes: Indices, rows: Mask) -> Indices:
    whole = np.full(len(rows), Outcome.NOT_COUNTED.value)
    whole[rows] = outcomes
    return whole
