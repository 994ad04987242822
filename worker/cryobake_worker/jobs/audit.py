"""Judges pick sets by the signal in their picks."""

from cryobake.bakeoff.audit.auditing import audit
from cryobake.bakeoff.audit.options import AuditOptions
from cryobake_worker.task import Done, Task


def run(task: Task) -> Done:
    options, images = task.options(AuditOptions), task.catalog.paths
    report = audit(images, task.sets, options, task.folder, ctfs=task.ctfs, progress=task.progress)
    return Done(report.model_dump(mode="json"))
