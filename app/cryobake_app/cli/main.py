"""The `cryobake` command. A subcommand's module is imported only when it is run."""

from pkgutil import resolve_name
from typing import Any

import click

from cryobake.errors import InputError
from cryobake.parallel import use_one_blas_thread

# Help section -> command -> (module of this package, summary).
COMMANDS = {
    "Work on local files": {
        "compare": ("compare", "Score pick sets against each other."),
        "convert": ("convert", "Write picks in another format."),
        "consensus": ("consensus", "Merge pick sets into one scored set."),
        "pick": ("pick", "Pick particles on micrographs."),
        "extract": ("extract", "Cut a particle stack out of micrographs."),
        "average": ("average", "Compute robust, CTF-corrected class means."),
        "classify": ("classify", "Align and classify particles, then average them."),
        "audit": ("audit", "Judge pick sets by the signal in their picks."),
        "clean": ("audit", "Remove the junk from a pick set."),
        "reproduce": ("reproduce", "Repeat the two papers' experiments, in simulation."),
    },
    "Run a server": {
        "demo": ("serve", "Start the service with simulated results in it."),
        "serve": ("serve", "Start the service."),
        "worker": ("serve", "Start a Celery worker for a lab server."),
        "admin": ("admin", "Sign-in links, backup and restore."),
    },
    "Use a server": {
        "remote": ("remote", "Upload, submit, wait and download."),
    },
}
_MODULES = {name: entry[0] for section in COMMANDS.values() for name, entry in section.items()}


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        command: click.Command = resolve_name(f"{__package__}.{_MODULES[cmd_name]}:{cmd_name}")
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, section in COMMANDS.items():
            with formatter.section(title):
                formatter.write_dl([(name, summary) for name, (_, summary) in section.items()])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            raise click.ClickException(str(error)) from error
        except BrokenPipeError:
            raise  # click ends quietly when a reader such as `head` has seen enough
        except OSError as error:
            where = f"{error.filename}: " if error.filename else ""
            raise click.ClickException(f"{where}{error.strerror or error}") from error


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="cryobake", prog_name="cryobake")
def cli() -> None:
    """Which picks can I trust, and which particles belong in my averages?"""


def main() -> None:
    """Run the command line."""
    use_one_blas_thread()
    cli(prog_name="cryobake")
