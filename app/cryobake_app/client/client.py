"""What a pipeline does with a server: upload, start jobs, wait, and download."""

import os
import tarfile
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self, TypeVar
from urllib.parse import quote

from cryobake.progress import Progress, silent, span
from cryobake_app.client.connection import Connection, ServerError
from cryobake_app.client.local_files import pick_files, stack_files
from cryobake_app.schemas.bakeoffs import BakeoffView
from cryobake_app.schemas.common import FileView, View
from cryobake_app.schemas.datasets import DatasetView, MicrographView, Registered
from cryobake_app.schemas.entries import EntryDetail, EntryView
from cryobake_app.schemas.job_kinds import JOB_KINDS
from cryobake_app.schemas.jobs import JobView
from cryobake_app.schemas.stacks import StackView

Shown = TypeVar("Shown", bound=View)


class Client:
    """A Cryobake server. Keyword `options` are the fields of the route's request.

    `url` and `token` default to CRYOBAKE_URL and CRYOBAKE_TOKEN. Every failure is a `ServerError`.
    """

    def __init__(
        self, url: str | None = None, token: str | None = None, *, patience_s: float = 60
    ) -> None:
        if not (url := url or os.environ.get("CRYOBAKE_URL")):
            raise ServerError("the server's address is needed: set CRYOBAKE_URL")
        self._server = Connection(url, token or os.environ.get("CRYOBAKE_TOKEN"), patience_s)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._server.http.close()

    def call(self, method: str, path: str, body: Any = None, **query: Any) -> Any:
        """Use any route under /api/v1 that takes and gives JSON."""
        return self._server.call(method, path, body, **query)

    def datasets(self) -> list[DatasetView]:
        """List the datasets that you may see."""
        return self._all(DatasetView, "/datasets")

    def stacks(self) -> list[StackView]:
        """List the stacks that you may see."""
        return self._all(StackView, "/stacks")

    def micrographs(self, dataset_id: str) -> list[MicrographView]:
        """List a dataset's micrographs."""
        return self._all(MicrographView, f"/datasets/{dataset_id}/micrographs")

    def pick_sets(self, dataset_id: str) -> list[EntryView]:
        """List a dataset's pick sets."""
        return self._all(EntryView, f"/datasets/{dataset_id}/pick-sets")

    def bakeoff(self, dataset_id: str) -> BakeoffView:
        """Return a hosted bakeoff's terms and leaderboard."""
        return BakeoffView(**self.call("GET", f"/datasets/{dataset_id}/bakeoff"))

    def create_dataset(self, name: str, particle_diameter_px: float, **options: Any) -> DatasetView:
        """Make an empty dataset."""
        body = {"name": name, "particle_diameter_px": particle_diameter_px} | options
        return DatasetView(**self.call("POST", "/datasets", body))

    def upload_micrographs(
        self,
        dataset_id: str,
        files: Mapping[str, Path],
        progress: Progress = silent,
        **options: Any,
    ) -> list[MicrographView]:
        """Upload images by name. A repeat changes nothing, and another image's name is refused."""
        route, options = f"/datasets/{dataset_id}/micrographs", {"if_exists": "refuse"} | options
        answers = self._upload_each(route, files, progress, **options)
        return [MicrographView(**answer) for answer in answers]

    def register_micrographs(self, dataset_id: str, path: str, pattern: str = "*") -> Registered:
        """Add images that are on the server's own disks, without copying them."""
        route = f"/datasets/{dataset_id}/in-place/micrographs"
        return Registered(**self.call("POST", route, {"path": path, "pattern": pattern}))

    def upload_ctfs(self, dataset_id: str, star: Path | str) -> DatasetView:
        """Give a dataset the CTFs in a RELION micrographs STAR file."""
        return DatasetView(**self._server.upload(f"/datasets/{dataset_id}/ctfs", Path(star)))

    def submit(
        self,
        dataset_id: str,
        name: str,
        path: Path | str,
        progress: Progress = silent,
        **options: Any,
    ) -> EntryDetail:
        """Upload a pick file, an archive or a folder as a pick set."""
        route, path = f"/datasets/{dataset_id}/pick-sets/{quote(name, safe='')}", Path(path)
        with tempfile.TemporaryDirectory() as scratch:
            if path.is_dir():
                path = _packed(path, Path(scratch))
            answer = self._server.upload(route, path, progress, filename=path.name, **options)
        return EntryDetail(**answer)

    def upload_stack(self, name: str, path: Path | str, progress: Progress = silent) -> StackView:
        """Upload a stack, an archive, or a STAR file, .cs file or job with the stacks it names."""
        files = stack_files(Path(path))
        if len(files) == 1:
            ((filename, file),) = files.items()
            route = f"/stacks/{quote(name, safe='')}"
            return StackView(**self._server.upload(route, file, progress, filename=filename))
        me = self.call("GET", "/me")["name"]
        own = [stack.id for stack in self.stacks() if (stack.owner, stack.name) == (me, name)]
        id = own[0] if own else self.call("POST", "/stacks", {"name": name})["id"]
        if others := {f.name for f in self._all(FileView, f"/stacks/{id}/files")} - set(files):
            raise ServerError(f"your stack {name!r} holds other files, such as {min(others)}")
        self._upload_each(f"/stacks/{id}/files", files, progress)
        return StackView(**self.call("GET", f"/stacks/{id}"))

    def register_stack(self, name: str, path: str) -> StackView:
        """Add a particle file or a job's folder that is on the server's own disks."""
        route = f"/in-place/stacks/{quote(name, safe='')}"
        return StackView(**self.call("PUT", route, {"path": path}))

    def start(self, kind: str, subject_id: str, **options: Any) -> JobView:
        """Queue a job on a dataset or stack: a "comparison", "class-means", "picking" and so on."""
        if kind not in JOB_KINDS:
            raise ServerError(f"the kinds of job are {', '.join(JOB_KINDS)}")
        route = f"/{JOB_KINDS[kind].on}/{subject_id}/{JOB_KINDS[kind].route}"
        return JobView(**self.call("POST", route, options))

    def wait(self, job_id: str, progress: Progress = silent) -> JobView:
        """Return a job once it has succeeded."""
        start = time.monotonic()
        while (job := JobView(**self.call("GET", f"/jobs/{job_id}"))).finished_at is None:
            progress(job.progress, job.step or job.state)
            time.sleep(min(0.05 + (time.monotonic() - start) / 50, 5))
        if job.state != "succeeded":
            raise ServerError(job.error or f"the job was {job.state}")
        return job

    def download(self, job_id: str, folder: Path | str, progress: Progress = silent) -> list[Path]:
        """Save every file that a job made."""
        files = self._all(FileView, f"/jobs/{job_id}/files")
        saved: list[Path] = []
        for file in files:
            progress(len(saved) / len(files), file.name)
            route = f"/jobs/{job_id}/files/{quote(file.name)}"
            saved.append(self._server.download(route, Path(folder, Path(file.name).name)))
        return saved

    def export(self, pick_set_id: str, target: Path | str, **options: Any) -> Path:
        """Save a pick set, by default in the format of `target`'s extension."""
        options = {"format": Path(target).suffix.lower().lstrip(".")} | options
        return self._server.download(f"/pick-sets/{pick_set_id}/export", Path(target), **options)

    def _all(self, model: type[Shown], path: str) -> list[Shown]:
        items: list[Shown] = []
        while True:
            page = self.call("GET", path, limit=1000, offset=len(items))
            items += [model(**item) for item in page["items"]]
            if len(items) >= page["total"] or not page["items"]:
                return items

    def _upload_each(
        self, route: str, files: Mapping[str, Path], progress: Progress, **query: Any
    ) -> list[Any]:
        total, done, answers = sum(f.stat().st_size for f in files.values()) or 1, 0, []
        for name, file in files.items():
            share = span(progress, done / total, (done := done + file.stat().st_size) / total)
            answers.append(self._server.upload(f"{route}/{quote(name)}", file, share, **query))
        return answers


def _packed(folder: Path, scratch: Path) -> Path:
    """Pack a folder without times or owners, so that sending it again is seen as a repeat."""
    archive = scratch / f"{folder.resolve().name}.tar"
    with tarfile.open(archive, "w") as tar:
        for file in pick_files(folder):
            info = tarfile.TarInfo(file.relative_to(folder).as_posix())
            info.size = file.stat().st_size
            with file.open("rb") as stream:
                tar.addfile(info, stream)
    return archive
