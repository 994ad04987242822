"""Cuts a pick set's particles out into a new stack, which is its owner's alone until shared."""

from cryobake.averaging.extraction.options import ExtractOptions
from cryobake.averaging.extraction.stack import extract
from cryobake_app.services import stacks
from cryobake_app.services.stack_contents import Location
from cryobake_app.store.columns import Json
from cryobake_app.store.database import Transaction
from cryobake_app.store.tables import Job
from cryobake_worker.new_entries import job_name
from cryobake_worker.task import Done, Task


def run(task: Task) -> Done:
    ((source, picks),) = task.sets.items()
    options, staged = task.options(ExtractOptions), task.new_folder()
    made = extract(
        task.catalog.paths, picks, options, staged, ctfs=task.ctfs, progress=task.progress
    )
    contents = Location(staged, [staged]).contents()

    def save(db: Transaction, job: Job) -> Json:
        stack = stacks.new_stack(db, job.owner_id, job_name(task, f"{source} particles"))
        stack.description = f"The picks of {source}, cut out of {task.dataset.name}."
        stacks.put_files(db, stack, contents, folder=db.keep(staged, stack.folder))
        return {"stack_id": stack.id, "stack": stack.name}

    return Done(made.model_dump(mode="json"), save)
