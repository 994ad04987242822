"""Ranks a hosted bakeoff's submissions, scoring only the pairs that its last run did not."""

from functools import cache

from sqlalchemy import select

from cryobake.bakeoff.leaderboard import rank_sets
from cryobake.bakeoff.options import CompareOptions
from cryobake.bakeoff.scorecard import Scorecard, score_set
from cryobake_app.services.bakeoffs import leaderboard_jobs
from cryobake_app.services.entry_picks import Loaded, aligned, load_entry
from cryobake_app.services.job_inputs import with_defaults
from cryobake_app.store.columns import Json
from cryobake_app.store.database import Transaction
from cryobake_app.store.queue import UNFINISHED
from cryobake_app.store.tables import Entry, Job
from cryobake_worker.task import Done, Task


def run(task: Task) -> Done:
    dataset = task.dataset
    rules = dict(CompareOptions()) | (dataset.bakeoff.rules if dataset.bakeoff else {})
    options = CompareOptions(**with_defaults(rules, dataset, task.catalog))
    with task.store.read() as db:
        query = select(Entry).filter_by(dataset_id=dataset.id).where(Entry.frame_state != "misfit")
        entries = db.scalars(query.order_by(Entry.created_at)).all()
        last = next((job.result for job in leaderboard_jobs(db, dataset) if job.result), {})
    known = {pair["key"]: pair["scorecard"] for pair in last.get("pairs", ())}
    wanted = [(r, e) for e in entries if e.submitted_at for r in entries if r.is_reference]

    @cache
    def load_reference(reference: Entry) -> Loaded:
        return load_entry(task.catalog, reference)

    pairs: list[Json] = []
    for done, (reference, entry) in enumerate(wanted):
        task.progress(done / len(wanted), "Scoring the submissions")
        key = _key(task, options, reference, entry)
        card = known.get(key) or _score(task, options, load_reference(reference), entry)
        pairs.append(
            {"key": key, "reference": reference.name, "name": entry.name, "scorecard": card}
        )
    cards: dict[str, list[Scorecard]] = {}
    for pair in pairs:
        cards.setdefault(pair["name"], []).append(Scorecard.model_validate(pair["scorecard"]))
    result = {
        "leaderboard": rank_sets(cards).model_dump(mode="json") if cards else None,
        "pairs": pairs,
        "new_pairs": sum(pair["key"] not in known for pair in pairs),
    }
    return Done(result, _forget_earlier_runs)


def _key(task: Task, options: CompareOptions, *entries: Entry) -> str:
    states = " ".join(f"{row.id}@{row.revision}" for row in entries)
    return f"{states} {task.dataset.revision} {options.model_dump_json()}"


def _score(task: Task, options: CompareOptions, reference: Loaded, entry: Entry) -> Json:
    both = aligned(task.catalog, {"reference": reference, "test": load_entry(task.catalog, entry)})
    truth, annotations = both["reference"].as_reference()
    shapes = task.catalog.shapes or None
    card = score_set(truth, both["test"].particles, options, shapes=shapes, annotations=annotations)
    return card.model_dump(mode="json")


def _forget_earlier_runs(db: Transaction, job: Job) -> Json:
    assert job.dataset is not None
    for other in leaderboard_jobs(db, job.dataset):
        if other.created_at < job.created_at and other.state not in UNFINISHED:
            db.delete(other)
    return {}
