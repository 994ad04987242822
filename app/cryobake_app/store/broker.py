"""Celery on Redis. A message only wakes a worker: the jobs table is the truth."""

import logging
from collections.abc import Sequence

log = logging.getLogger(__name__)

TASK = "cryobake.run_job"


def queue_name(lane: str) -> str:
    """Return the Celery queue of a lane."""
    return f"cryobake.{lane}"


class Broker:
    """Sends job ids to Celery workers."""

    def __init__(self, url: str) -> None:
        from celery import Celery
        from redis import Redis

        patience = {"socket_timeout": 3, "socket_connect_timeout": 3}
        self._redis = Redis.from_url(url, **patience)
        self.celery = Celery("cryobake", broker=url, set_as_current=False)
        self.celery.conf.update(
            accept_content=["json"],
            broker_connection_max_retries=None,
            broker_connection_retry_on_startup=True,
            broker_transport_options=patience | {"max_retries": 0},
            task_ignore_result=True,
            task_publish_retry=False,
            worker_enable_remote_control=False,
            worker_hijack_root_logger=False,
            worker_prefetch_multiplier=1,
            worker_redirect_stdouts=False,
        )

    def send(self, jobs: Sequence[tuple[str, str]]) -> None:
        """Send each (id, lane). A failure loses nothing, since the sweep sends them again."""
        from kombu.exceptions import OperationalError

        try:
            for job_id, lane in jobs:
                self.celery.send_task(TASK, [job_id], queue=queue_name(lane))
        except OperationalError as error:
            log.warning("The broker is unreachable", extra={"error": str(error)})

    def backlog(self, lane: str) -> int | None:
        """Count a lane's waiting messages; None if Redis does not answer."""
        from redis import RedisError

        try:
            return self._redis.llen(queue_name(lane))
        except RedisError:
            return None
