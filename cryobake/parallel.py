"""The one way work is spread over cores: threads, which are safe inside any worker process."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from cryobake.progress import Progress, silent

Item = TypeVar("Item")
Result = TypeVar("Result")

_this_thread = threading.local()


def thread_count() -> int:
    """Return CRYOBAKE_THREADS, or else the number of cores this process may use."""
    if chosen := os.environ.get("CRYOBAKE_THREADS"):
        return max(1, int(chosen))
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def use_one_blas_thread() -> None:
    """Leave the cores to `thread_map`. Call it before numpy is first imported."""
    for variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
        os.environ.setdefault(variable, "1")


def thread_map(
    work: Callable[[Item], Result],
    items: Sequence[Item],
    progress: Progress = silent,
    step: str = "",
) -> Iterator[Result]:
    """Yield `work(item)` for each item in order, with only a few results held ahead.

    A call made from inside `work` runs serially, so nesting never multiplies the threads.
    """
    threads = 1 if hasattr(_this_thread, "pooled") else min(thread_count(), len(items))
    results = map(work, items) if threads <= 1 else _pooled(work, items, threads)
    for done, result in enumerate(results, start=1):
        progress(done / len(items), step)
        yield result


def _pooled(
    work: Callable[[Item], Result], items: Sequence[Item], threads: int
) -> Iterator[Result]:
    pool = ThreadPoolExecutor(threads, initializer=lambda: setattr(_this_thread, "pooled", True))
    ahead: deque[Future[Result]] = deque()
    try:
        for item in items:
            ahead.append(pool.submit(work, item))
            if len(ahead) > 2 * threads:
                yield ahead.popleft().result()
        while ahead:
            yield ahead.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
