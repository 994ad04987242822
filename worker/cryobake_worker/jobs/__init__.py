"""One module for each kind of job, named after it.

Each has `run(task) -> Done`. One that may answer `Split` instead also has `run_part(task, part)`
and `join(task, folders)`.
"""
