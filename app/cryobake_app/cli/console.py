"""What commands say on stderr, beside their results."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

import click

from cryobake.progress import Progress, silent


def note(message: str) -> None:
    """Tell the user something that is not the result."""
    click.echo(message, err=True)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """Show progress while the block runs, if stderr is a terminal."""
    if not sys.stderr.isatty():
        yield silent
        return
    import rich.console
    import rich.markup
    import rich.progress

    with rich.progress.Progress(console=rich.console.Console(stderr=True), transient=True) as bar:
        task = bar.add_task("", total=1.0)
        yield lambda fraction, step: bar.update(
            task, completed=fraction, description=rich.markup.escape(step)
        )
