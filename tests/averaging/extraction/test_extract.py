import subprocess
from pathlib import Path

import mrcfile
import numpy as np
import pytest
import starfile
from PIL import Image
from pydantic import ValidationError

from cryobake.averaging.extraction import stack
from cryobake.averaging.extraction.boxes import normalise, rescale
from cryobake.averaging.extraction.ctfs import read_micrograph_ctfs
from cryobake.averaging.extraction.options import ExtractOptions
from cryobake.averaging.extraction.stack import extract
from cryobake.errors import InputError, LimitError
from cryobake.formats.mrc import write_mrc
from cryobake.picks import PickSet
from tests.support import needs

XY = {
    "mics/a.mrc": [(100.9, 50.9), (5, 190), (295, 3), (150, 100)],
    "mics/b.mrc": [(60, 70), (200, 120.5)],
}
CTF_STAR = """
# version 30001

data_optics

loop_
_rlnOpticsGroupName
_rlnOpticsGroup
_rlnMicrographPixelSize
_rlnVoltage
_rlnSphericalAberration
_rlnAmplitudeContrast
early 1 1.5 200 1.4 0.1
late 2 1.5 300 2.7 0.07

# version 30001

data_micrographs

loop_
_rlnMicrographName
_rlnOpticsGroup
_rlnDefocusU
_rlnDefocusV
_rlnDefocusAngle
_rlnCtfMaxResolution
mics/b.mrc 2 21000 20000 -35 4.2
mics/a.mrc 1 11000 10500 60 3.9
"""


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A RELION project, as the present folder, with two non-square micrographs on a ramp."""
    monkeypatch.chdir(tmp_path)
    Path("mics").mkdir()
    rng = np.random.default_rng(0)
    for name, xy in XY.items():
        write_mrc(Path(name), rng.normal(50, 3, (200, 300)) + 0.05 * np.arange(300), 1.5)
        rows = "".join(f"{x} {y}\n" for x, y in xy)
        heading = "data_\n\nloop_\n_rlnCoordinateX\n_rlnCoordinateY\n"
        Path(name.replace(".mrc", "_autopick.star")).write_text(heading + rows)
    Path("ctf.star").write_text(CTF_STAR)
    return {name: Path(name) for name in XY}


def cut_out(micrographs, xy=XY, folder="out", ctfs=None, **options):
    options = ExtractOptions(**{"box_px": 48} | options)
    return extract(micrographs, PickSet.from_arrays(xy), options, folder, ctfs=ctfs)


def relion(program, arguments):
    done = subprocess.run([needs.program(program), *arguments.split()], capture_output=True)
    assert done.returncode == 0, done.stderr.decode()


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ({}, "--norm --bg_radius 18 --invert_contrast"),
        ({"rescale_px": 24}, "--scale 24 --norm --bg_radius 9 --invert_contrast"),
        ({"diameter_px": 30, "invert": False}, "--norm --bg_radius 15"),
        ({"rescale_px": 32, "normalise": False, "invert": False}, "--scale 32"),
    ],
)
def test_images_and_tables_equal_relions(project, ours, theirs):
    cut_out(project, ctfs="ctf.star", **ours)
    relion(
        "relion_preprocess",
        "--i ctf.star --coord_suffix _autopick.star --coord_dir ./ --part_dir theirs/ "
        f"--part_star theirs.star --extract --extract_size 48 {theirs}",
    )
    for name in "ab":
        expected = mrcfile.read(f"theirs/mics/{name}.mrcs")
        np.testing.assert_allclose(mrcfile.read(f"out/stacks/{name}.mrcs"), expected, atol=5e-3)
    tables = []
    for star in map(starfile.read, ["out/particles.star", "theirs.star"]):
        joined = star["particles"].merge(star["optics"], on="rlnOpticsGroup")
        tables.append(joined.sort_values("rlnMicrographName", kind="stable"))
    labels = ["DefocusU", "DefocusV", "DefocusAngle", "CtfMaxResolution", "Voltage", "ImageSize"]
    for label in [*labels, "AmplitudeContrast", "ImagePixelSize", "OpticsGroupName"]:
        assert list(tables[0][f"rln{label}"]) == list(tables[1][f"rln{label}"]), label


@pytest.mark.parametrize("ctfs", [None, "ctf.star"])
def test_relion_reads_the_export(project, ctfs):
    cut_out(project, folder="Extract/job001", ctfs=ctfs, rescale_px=16)
    relion(
        "relion_refine",
        "--i Extract/job001/particles.star --o Extract/run --iter 1 --K 1 --particle_diameter 50 "
        "--psi_step 90 --offset_range 1 --oversampling 0" + (" --ctf" if ctfs else ""),
    )
    assert len(starfile.read("Extract/run_it001_data.star")["particles"]) == 6


def test_a_pick_lands_on_the_centre_pixel_of_a_png(tmp_path):
    stored = np.full((60, 90), 200, np.uint8)
    stored[60 - 1 - 20, 70] = 10
    Image.fromarray(stored).save(tmp_path / "m.png")
    done = cut_out({"m.png": tmp_path / "m.png"}, {"m": [(70.8, 20.8)]}, tmp_path / "o", box_px=16)
    image = mrcfile.read(tmp_path / "o/stacks/m.mrcs").reshape(16, 16)
    assert np.unravel_index(image.argmax(), image.shape) == (8, 8)
    assert done.pixel_size_angstrom is None
    assert "pixel size is unknown" in done.notes[0]


def test_rescaling_samples_a_wave_exactly():
    def wave(side):
        y, x = np.indices((side, side)) / side
        return (7 + np.cos(2 * np.pi * (3 * x - 2 * y) + 1)).astype(np.float32)[None]

    np.testing.assert_allclose(rescale(wave(40), 12), wave(12), atol=1e-4)


def test_a_blank_box_stays_blank():
    assert not normalise(np.full((1, 16, 16), 3.3, np.float32), 6).any()


def test_micrographs_without_an_image_or_a_ctf_are_left_out(project):
    Path("ctf.star").write_text(CTF_STAR.replace("mics/b.mrc", "mics/c.mrc"))
    done = cut_out(project, XY | {"gone": [(1, 1)], "empty": []}, ctfs="ctf.star")
    assert (done.particles, done.micrographs) == (4, 1)
    assert "no image: gone" in done.notes[0]
    assert "no row in ctf.star: mics/b.mrc" in done.notes[1]


def test_every_particle_has_its_own_image_when_names_clash_or_stacks_fill(project, monkeypatch):
    monkeypatch.setattr(stack, "_PIXELS_IN_A_STACK", 3 * 48**2)
    micrographs = dict(zip(["x/m 1.mrc", "y/m 1.mrc"], project.values(), strict=True))
    xy = dict(zip(micrographs, XY.values(), strict=True))
    cut_out(micrographs, xy, normalise=False, invert=False)
    for row in starfile.read("out/particles.star")["particles"].itertuples():
        number, file = row.rlnImageName.split("@")
        image = mrcfile.read(file).reshape(-1, 48, 48)[int(number) - 1]
        micrograph = mrcfile.read(micrographs[row.rlnMicrographName])
        assert image[24, 24] == micrograph[int(row.rlnCoordinateY), int(row.rlnCoordinateX)]


def test_relion_3_0_ctfs(tmp_path):
    labels = "MicrographName DefocusU Voltage SphericalAberration AmplitudeContrast"
    heading = "".join(f"_rln{n}\n" for n in [*labels.split(), "Magnification", "DetectorPixelSize"])
    (tmp_path / "old.star").write_text(f"data_\nloop_\n{heading}0001 9000 200 2 0.1 40000 5\n")
    read = read_micrograph_ctfs(tmp_path / "old.star")
    assert (read.names, read.pixel_size_angstrom(0)) == (["0001"], 1.25)
    assert read.ctfs.defocus_v_angstrom[0] == 9000


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("21000", "many", r"ctf.star, line \d+: rlnDefocusU is 'many'"),
        ("mics/b.mrc 2", "mics/b.mrc 3", "data_optics does not list"),
        ("mics/b.mrc", "mics/a.mrc", "listed already"),
        ("_rlnDefocusU", "_rlnOther", "lists no micrographs with CTFs"),
        ("_rlnVoltage", "_rlnOther", "has no rlnVoltage"),
        ("0.07", "7", "no microscope gives"),
        ("mics/", "other_", "no row in ctf.star for any"),
    ],
)
def test_bad_ctfs_are_refused(project, old, new, message):
    Path("ctf.star").write_text(CTF_STAR.replace(old, new))
    with pytest.raises(InputError, match=message):
        cut_out(project, ctfs="ctf.star")
    assert not Path("out").exists()


def test_bad_requests_are_refused(project, monkeypatch):
    with pytest.raises(InputError, match=r"a.mrc: the pick at \(900, 10\) lies outside"):
        cut_out(project, {"mics/a.mrc": [(10, 10), (900, 10)]})
    with pytest.raises(InputError, match="no picks"):
        cut_out(project, {"mics/a.mrc": []})
    for options in ({"box_px": 49}, {"rescale_px": 64}, {"diameter_px": 60}, {"box_px": None}):
        with pytest.raises(ValidationError):
            cut_out(project, **options)
    monkeypatch.setenv("CRYOBAKE_MAX_EXTRACTED_BYTES", "1000")
    with pytest.raises(LimitError):
        cut_out(project)


def test_cancelling_leaves_nothing(project):
    def cancel(fraction, step):
        raise KeyboardInterrupt

    before = set(Path().rglob("*"))
    with pytest.raises(KeyboardInterrupt):
        extract(project, PickSet.from_arrays(XY), ExtractOptions(box_px=16), "o", progress=cancel)
    assert set(Path().rglob("*")) == before


def test_command(project, run):
    flags = "-m mics --ctfs ctf.star --diameter 32 --rescale 24 -o out"
    result = run("extract", "mics", *flags.split())
    assert (
        result.stdout == "out/particles.star: 6 particles of 24 px from 2 micrographs, with CTFs\n"
    )
    with mrcfile.open("out/stacks/a.mrcs") as file:
        assert (file.data.shape, file.voxel_size.x) == ((4, 24, 24), 3.0)
