"""Saves the picks that a job made as an ordinary pick set."""

from cryobake.picks import PickSet
from cryobake_app.services import entries
from cryobake_app.store.columns import Json
from cryobake_app.store.database import Transaction
from cryobake_app.store.pick_tables import PickTable, write_table
from cryobake_app.store.tables import Entry, Job
from cryobake_worker.task import Save, Task


def save_picks(task: Task, picks: PickSet, default_name: str, description: str) -> Save:
    """Stage `picks`, and return the step that makes them a pick set of the job's owner."""
    table, staged = PickTable.of(picks), task.new_folder()
    write_table(table, staged)
    name = job_name(task, default_name)

    def save(db: Transaction, job: Job) -> Json:
        assert job.dataset is not None
        sources = [source for id in job.entry_ids.values() if (source := db.get(Entry, id))]
        entry = entries.new_entry(db, job.dataset, job.owner_id, name, job.kind, sources)
        entry.description, entry.job_id = description, job.id
        entry.is_draft |= job.is_private and not entry.is_hidden
        entries.put_table(db, entry, table, staged)
        return {"pick_set_id": entry.id, "pick_set": entry.name, "picks": entry.picks}

    return save


def job_name(task: Task, default: str) -> str:
    """Return the name that the job was given for its result, or one that a URL can hold."""
    return str(task.job.options["name"] or default.replace("/", " ")[:190])
