"""Whether the service can work, and how busy it is."""

import shutil

from sqlalchemy import func, select
from sqlalchemy.exc import DBAPIError

from cryobake_app.store.database import Store
from cryobake_app.store.queue import LANES
from cryobake_app.store.tables import Job

_LEAST_FREE_BYTES = 100 * 10**6


def database_answers(store: Store) -> bool:
    """Say whether work can be accepted. It is kept even while the broker is down."""
    try:
        with store.read() as db:
            db.execute(select(1))
    except DBAPIError:
        return False
    return True


def troubles(store: Store) -> list[str]:
    """List what keeps accepted work from being done."""
    found = {
        "The database does not answer.": not database_answers(store),
        "The broker does not answer.": store.broker and store.broker.backlog(LANES[0]) is None,
        "The data directory's disk is full.": free_bytes(store) < _LEAST_FREE_BYTES,
    }
    return [message for message, is_so in found.items() if is_so]


def free_bytes(store: Store) -> int:
    """Return the space left for the data directory."""
    return shutil.disk_usage(store.files.root).free


def job_counts(store: Store) -> list[tuple[str, str, int]]:
    """Count jobs by kind and state."""
    query = select(Job.kind, Job.state, func.count()).where(Job.parent_id.is_(None))
    with store.read() as db:
        return [
            (kind, state, n) for kind, state, n in db.execute(query.group_by(Job.kind, Job.state))
        ]
