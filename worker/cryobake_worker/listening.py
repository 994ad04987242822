"""The two ways in which a worker hears of jobs: from Celery, or by looking at the table."""

import time

from cryobake_app.store import queue
from cryobake_app.store.broker import TASK, Broker, queue_name
from cryobake_worker.runner import Runner

_POLL_S = 0.05


def listen(runner: Runner, lane: str) -> None:
    """Run the jobs of a lane, one at a time, for ever."""
    if broker := runner.store.broker:
        _consume(runner, lane, broker)
    else:
        _poll(runner, lane)


def _consume(runner: Runner, lane: str, broker: Broker) -> None:
    def run_job(job_id: str) -> None:
        runner.run_job(job_id)

    # Messages are acknowledged on receipt: it is the lease, not Celery, that brings a job back.
    broker.celery.task(name=TASK)(run_job)
    alone = {"without_gossip": True, "without_mingle": True, "without_heartbeat": True}
    broker.celery.Worker(
        pool="solo", concurrency=1, queues=[queue_name(lane)], quiet=True, **alone
    ).start()


def _poll(runner: Runner, lane: str) -> None:
    while True:
        with runner.store.read() as db:
            waiting = queue.claimable(db, lane, limit=1)
        if waiting:
            runner.run_job(waiting[0])
        else:
            time.sleep(_POLL_S)
