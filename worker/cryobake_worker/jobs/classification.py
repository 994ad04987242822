"""Aligns and classifies a stack, then computes its class means."""

from cryobake.averaging.classification.classify import classify
from cryobake.averaging.classification.options import ClassifyOptions
from cryobake.averaging.means import average
from cryobake.averaging.options import AverageOptions
from cryobake.progress import span
from cryobake_app.services.job_inputs import borrowed_file
from cryobake_worker.jobs.class_means import read_stack, written
from cryobake_worker.task import Done, Task


def run(task: Task) -> Done:
    source = task.job.options["references"]
    particles = classify(
        read_stack(task),
        task.options(ClassifyOptions),
        references=borrowed_file(task.store, source) if source else None,
        progress=span(task.progress, 0, 0.85),
    )
    options = task.options(AverageOptions)
    return written(task, average(particles, options, progress=span(task.progress, 0.85, 1)))
