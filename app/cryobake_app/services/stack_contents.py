"""Finds and reads the particles of a stored stack."""

from dataclasses import dataclass
from pathlib import Path

from cryobake.averaging import reading
from cryobake.averaging.particles import Particles
from cryobake.errors import InputError
from cryobake.formats.paths import confine
from cryobake_app.schemas.job_requests import OnStack
from cryobake_app.schemas.stacks import ANY_MICROSCOPE, StackContents
from cryobake_app.store.database import Store
from cryobake_app.store.tables import Stack

_MOST_LISTED = 200


@dataclass(frozen=True)
class Location:
    """A stack's file or folder, and the folders that its files may refer to."""

    path: Path
    roots: list[Path]

    @classmethod
    def of(cls, store: Store, stack: Stack) -> "Location":
        if stack.in_place_path:
            return cls(Path(stack.in_place_path), store.settings.data_roots)
        if stack.files_folder is None:
            raise InputError(f"{stack.name}: has no files yet")
        folder = store.files.path(stack.files_folder)
        return cls(folder, [folder])

    @property
    def folder(self) -> Path:
        return self.path if self.path.is_dir() else self.path.parent

    def particle_file(self) -> Path:
        """Return the file that jobs read by default."""
        path = confine(self.path, self.roots)
        return reading.find_particles(path, self.roots) if path.is_dir() else path

    def read(self, request: OnStack) -> Particles:
        """Read the particles as a job asks."""
        path = self.folder / request.particle_file if request.particle_file else self.path
        table = self.folder / request.ctf_table if request.ctf_table else None
        for file in filter(None, (path, table)):
            if not confine(file, self.roots).exists():
                raise InputError(f"{file.name}: the stack has no such file")
        return reading.read_particles(path, request, roots=self.roots, ctf_table=table)

    def contents(self) -> StackContents:
        """Say what the files hold, or what is wrong with them."""
        found = StackContents()
        try:
            file = self.particle_file()
            found.particle_file = file.relative_to(self.folder).as_posix()
            lists = sorted(p for p in self.path.rglob("*") if p.suffix.lower() in (".star", ".cs"))
            found.particle_files = [str(p.relative_to(self.folder)) for p in lists[:_MOST_LISTED]]
            found.missing = reading.missing_files(file, roots=self.roots)
            particles = reading.read_particles(self.path, ANY_MICROSCOPE, roots=self.roots)
        except InputError as error:
            found.problem = str(error)
            return found
        found.particles, found.classes = len(particles), len(particles.members())
        found.box_px, found.pixel_size_angstrom = particles.box_px, particles.pixel_size_angstrom
        found.has_ctfs = particles.ctfs is not None
        return found
