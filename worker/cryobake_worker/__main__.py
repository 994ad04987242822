"""One worker process, for one lane. `cryobake serve` and `cryobake worker` supervise these."""

import os
import sys
import threading

from cryobake.parallel import use_one_blas_thread


def main(lane: str) -> None:
    """Work until stdin closes, then hand back the job in hand."""
    use_one_blas_thread()
    from cryobake_app.logs import configure_logging
    from cryobake_app.settings import load_settings
    from cryobake_app.store.database import Store
    from cryobake_worker import listening
    from cryobake_worker.runner import Runner

    configure_logging()
    runner = Runner(Store(load_settings()))

    def leave_with_supervisor() -> None:
        try:
            os.read(sys.stdin.fileno(), 1)
            runner.hand_back()
        finally:
            os._exit(0)

    threading.Thread(target=leave_with_supervisor, daemon=True).start()
    listening.listen(runner, lane)


if __name__ == "__main__":
    main(sys.argv[1])
