"""`cryobake remote`: a server's work from the command line."""

import json
import os
from collections.abc import Sequence
from pathlib import Path

import click
from pydantic import BaseModel

from cryobake.errors import InputError
from cryobake_app.cli.console import note, progress_bar
from cryobake_app.cli.micrographs import find_micrographs
from cryobake_app.cli.options import options_from
from cryobake_app.client import Client
from cryobake_app.schemas.datasets import DatasetView
from cryobake_app.schemas.entries import EntryOptions, EntryView, ExportOptions
from cryobake_app.schemas.job_kinds import JOB_KINDS, JobKind
from cryobake_app.schemas.stacks import StackView

_folder = click.option("-o", "--output", type=Path, metavar="DIR", help="Save its files here.")


@click.group()
@click.option("--url", envvar="CRYOBAKE_URL", show_envvar=True, help="The server's address.")
@click.pass_context
def remote(context: click.Context, url: str | None) -> None:
    """Use a server, with the API token in CRYOBAKE_TOKEN.

    A DATASET, STACK or pick set is given by its name or its id.
    """
    context.obj = url


def _client() -> Client:
    context = click.get_current_context()
    return context.with_resource(Client(context.obj))


@remote.command("list")
@click.argument("dataset", required=False)
def list_(dataset: str | None) -> None:
    """List the datasets and stacks, or one dataset's pick sets."""
    client = _client()
    if dataset:
        for entry in client.pick_sets(_id(client.datasets(), dataset)):
            click.echo(f"{entry.id}\t{entry.name}\t{entry.owner}\t{entry.picks}")
        return
    for kind, rows in (("dataset", client.datasets()), ("stack", client.stacks())):
        for row in rows:
            click.echo(f"{row.id}\t{row.name}\t{row.owner}\t{kind}")


@remote.command()
@click.argument("dataset")
@click.argument("paths", metavar="MICROGRAPH...", nargs=-1, required=True, type=Path)
@click.option("--diameter", type=float, metavar="PX", help="Makes the dataset if it is not there.")
@click.option("--in-place", is_flag=True, help="Register paths on the server's disks; no copy.")
@click.option("--ctfs", type=Path, metavar="STAR", help="RELION's micrographs_ctf.star.")
def upload(
    dataset: str, paths: tuple[Path, ...], diameter: float | None, in_place: bool, ctfs: Path | None
) -> None:
    """Add micrographs, or folders of them, and print the dataset's id. It is safe to repeat."""
    client = _client()
    files = {} if in_place else _by_short_name(list(find_micrographs(paths).values()))
    known = client.datasets()
    if diameter and not any(dataset in (row.id, row.name) for row in known):
        known = [client.create_dataset(dataset, diameter)]
    id = _id(known, dataset)
    for path in paths if in_place else ():
        done = client.register_micrographs(id, str(path.absolute()))
        note("\n".join([*done.skipped, f"{path}: {done.added} added, {done.unchanged} unchanged"]))
    with progress_bar() as progress:
        client.upload_micrographs(id, files, progress)
    if ctfs:
        client.upload_ctfs(id, ctfs)
    click.echo(id)


@remote.command()
@click.argument("dataset")
@click.argument("path", metavar="SET", type=Path)
@click.option("--name", help="The pick set's name.  [default: the stem of SET]")
@click.option("--fix-frame", is_flag=True, help="Accept the frame check's correction.")
@click.option("--keep-frame", is_flag=True, help="Keep the picks as they are, whatever it finds.")
@options_from(EntryOptions)
def submit(
    dataset: str,
    path: Path,
    name: str | None,
    fix_frame: bool,
    keep_frame: bool,
    options: EntryOptions,
) -> None:
    """Upload a pick set, and print its id. On a hosted bakeoff, this enters it."""
    client = _client()
    id, given = _id(client.datasets(), dataset), options.model_dump(exclude_unset=True)
    with progress_bar() as progress:
        entry = client.submit(id, name or path.resolve().stem, path, progress, **given)
    if entry.report:
        note(f"{entry.name}: {entry.report.summary()}")
    click.echo(entry.id)
    if entry.frame.state == "misfit":
        if fix_frame == keep_frame:
            raise InputError(
                f"{entry.frame.message} It is stored, but held out of the ranking. "
                "Run this again with --fix-frame or --keep-frame."
            )
        decision = {"action": "accept" if fix_frame else "insist"}
        client.call("POST", f"/pick-sets/{entry.id}/frame", decision)


@remote.command()
@click.argument("name")
@click.argument("path", metavar="PARTICLES", type=Path)
@click.option("--in-place", is_flag=True, help="Register a path on the server's disks; no copy.")
def stack(name: str, path: Path, in_place: bool) -> None:
    """Upload particles with the stacks that they name, and print the stack's id."""
    client = _client()
    if in_place:
        click.echo(client.register_stack(name, str(path.absolute())).id)
        return
    with progress_bar() as progress:
        click.echo(client.upload_stack(name, path, progress).id)


@remote.group()
def run() -> None:
    """Start a job, wait for it, and print its result as JSON."""


def _add_run_command(name: str, kind: JobKind) -> None:
    @run.command(name, help=f"{kind.summary}.")
    @click.argument("subject", metavar=kind.on.upper().removesuffix("S"))
    @click.option("--no-wait", is_flag=True, help="Print the job's id and leave.")
    @_folder
    @options_from(kind.request)
    def start(subject: str, no_wait: bool, output: Path | None, options: BaseModel) -> None:
        client = _client()
        id = _id(client.datasets() if kind.on == "datasets" else client.stacks(), subject)
        job = client.start(name, id, **options.model_dump(mode="json", exclude_unset=True))
        if no_wait:
            click.echo(job.id)
        else:
            _finish(client, job.id, output)


for _name, _kind in JOB_KINDS.items():
    _add_run_command(_name, _kind)


@remote.command()
@click.argument("job")
@_folder
def wait(job: str, output: Path | None) -> None:
    """Wait for a job, and print its result as JSON."""
    _finish(_client(), job, output)


@remote.command()
@click.argument("dataset")
@click.argument("pick_set")
@click.option("-o", "--output", required=True, type=Path, metavar="FILE", help="Where to write.")
@options_from(ExportOptions)
def export(dataset: str, pick_set: str, output: Path, options: ExportOptions) -> None:
    """Download a pick set, in the format of FILE's extension unless --format is given."""
    client = _client()
    id = _id(client.pick_sets(_id(client.datasets(), dataset)), pick_set)
    client.export(id, output, **options.model_dump(exclude_unset=True))


def _finish(client: Client, job_id: str, output: Path | None) -> None:
    with progress_bar() as progress:
        job = client.wait(job_id, progress)
        if output:
            client.download(job_id, output, progress)
    click.echo(json.dumps(job.result))


def _id(rows: Sequence[DatasetView | StackView | EntryView], wanted: str) -> str:
    ids = [row.id for row in rows if wanted in (row.id, row.name)]
    if not ids:
        raise InputError(f"{wanted}: the server has nothing of this name that you may see")
    if len(ids) > 1:
        raise InputError(f"{wanted}: several have this name; give one of {', '.join(ids)}")
    return ids[0]


def _by_short_name(files: list[Path]) -> dict[str, Path]:
    """Name files by their paths below the folder that holds them all."""
    top = os.path.commonpath([file.absolute().parent for file in files])
    return {Path(os.path.relpath(file, top)).as_posix(): file for file in files}
