import numpy as np
import pytest

from cryobake import InputError, ParticleOptions, read_particles
from tests.support.particle_files import write_stack

IMAGES = np.random.default_rng(0).standard_normal((5, 8, 8), dtype=np.float32)


@pytest.fixture
def read(tmp_path):
    def with_table(text, pixel_size=2.0, **options):
        stack = write_stack(tmp_path / "stack.mrcs", IMAGES, pixel_size)
        (table := tmp_path / "groups.csv").write_text(text, encoding="utf-8")
        return read_particles(stack, ParticleOptions(**options), ctf_table=table)

    return with_table


@pytest.mark.parametrize(
    "text",
    [
        "defocus\n15000\n15000\n25000\n25000\n25000\n",
        "count,defocus_um\n2,1.5\n3,2.5\n",
        "first\tlast\trlnDefocusU\n3\t5\t25000\n1\t2\t15000\n",
        "Defocus groups\n\nImages;Defocus (µm)\r\n2;1,5\r\n\r\n3;2,5\r\n",
        "image defocus_nm\n5 2500\n4 2500\n3 2500\n2 1500\n1 1500\n",
    ],
)
def test_defocus_groups(read, text):
    particles = read(text, voltage_kv=200)
    assert particles.ctfs.defocus_angstrom.tolist() == [15_000] * 2 + [25_000] * 3
    assert (particles.ctfs.voltage_kv == 200).all()
    assert "a Cs of 2.7 mm" in particles.notes[0]


def test_a_table_may_give_classes_and_lie_in_the_stacks_folder(read, tmp_path):
    assert read("count,class\n2,7\n3,4\n").classes.tolist() == [7, 7, 4, 4, 4]
    assert read_particles(tmp_path).classes.tolist() == [7, 7, 4, 4, 4]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("count,defocus\n2,1.5\n3,2.5\n", "line 2.*too small for Å"),
        ("count,defocus\n2,15000\n2,25000\n", "covers 4 images, but stack.mrcs has 5"),
        ("first,last,defocus\n1,3,15000\n3,4,25000\n", "line 3.*overlap"),
        ("count,voltage\n5,300\n", "no column headed defocus"),
    ],
)
def test_a_bad_table_is_named(read, text, message):
    with pytest.raises(InputError, match=f"groups.csv.*{message}"):
        read(text)


def test_a_ctf_needs_the_pixel_size(read):
    with pytest.raises(InputError, match="no pixel size"):
        read("count,defocus\n5,15000\n", pixel_size=0)
    assert read("count,defocus\n5,15000\n", 0, pixel_size_angstrom=3).pixel_size_angstrom == 3


@pytest.mark.parametrize("dtype", ["i1", "i2", "u2", "f2", "f4", ">f4"])
def test_every_mode_is_read(tmp_path, dtype):
    stored = np.abs(IMAGES * 20).astype(dtype)
    particles = read_particles(write_stack(tmp_path / "stack.mrc", stored))
    np.testing.assert_array_equal(particles.load(np.array([4, 0])), stored[[4, 0]])


def test_images_must_be_square(tmp_path):
    with pytest.raises(InputError, match="8 × 6; particles are square"):
        read_particles(write_stack(tmp_path / "stack.mrcs", IMAGES[:, :6].copy()))
