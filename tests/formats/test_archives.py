import io
import os
import shutil
import tarfile
import zipfile

import pytest

from cryobake.errors import InputError, LimitError
from cryobake.formats.archives import unpack
from cryobake.formats.pick_files import read_picks
from tests.support.pick_files import as_lists, star, write_files


def pack(path, files):
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in files.items():
                archive.writestr(name, content)
        return path
    with tarfile.open(path, "w:gz") as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return path


@pytest.fixture(params=["a.zip", "a.tar.gz"])
def archive(request, tmp_path):
    return tmp_path / request.param


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar", "bztar", "xztar"])
def test_an_archive_reads_as_its_folder_does(tmp_path, kind):
    folder = write_files(tmp_path / "set", {"run/m1.txt": "1 2\n", "run/m2.txt": ""})
    os.link(folder / "run/m1.txt", folder / "run/m3.txt")
    packed = shutil.make_archive(tmp_path / "set", kind, folder)
    assert as_lists(read_picks(packed).picks) == {"m1": [[1, 2]], "m2": [], "m3": [[1, 2]]}


@pytest.mark.parametrize("name", ["../m.txt", "{}/m.txt", "a/../../m.txt", "..\\m.txt"])
def test_a_member_outside_the_archive_is_refused(archive, tmp_path, name):
    pack(archive, {"good.txt": b"1 2\n", name.format(tmp_path): b"1 2\n"})
    with pytest.raises(InputError, match="outside the archive"):
        unpack(archive, tmp_path / "out")
    assert sorted(tmp_path.rglob("*")) == [archive, tmp_path / "out"]


def test_links_to_outside_are_left_out(tmp_path):
    write_files(tmp_path, {"private.txt": "1 2\n"})
    with tarfile.open(tmp_path / "a.tar", "w") as archive:
        for name, kind in [("soft.txt", tarfile.SYMTYPE), ("hard.txt", tarfile.LNKTYPE)]:
            entry = tarfile.TarInfo(name)
            entry.type, entry.linkname = kind, str(tmp_path / "private.txt")
            archive.addfile(entry)
    assert unpack(tmp_path / "a.tar", tmp_path / "out") == []


def test_a_list_in_an_archive_cannot_reach_outside_it(archive, tmp_path):
    write_files(tmp_path, {"private.txt": "1 2\n"})
    listing = star("rlnMicrographName rlnMicrographCoordinates", f"m.mrc {tmp_path}/private.txt")
    with pytest.raises(InputError, match="not found"):
        read_picks(pack(archive, {"autopick.star": listing.encode()}))


@pytest.mark.parametrize("limit", ["CRYOBAKE_MAX_ARCHIVE_MEMBERS", "CRYOBAKE_MAX_ARCHIVE_BYTES"])
def test_an_archive_past_a_limit_leaves_nothing(archive, tmp_path, monkeypatch, limit):
    monkeypatch.setenv(limit, "2")
    with pytest.raises(LimitError, match=f"{archive.name}.*{limit}"):
        unpack(pack(archive, dict.fromkeys("abc", b"1")), tmp_path / "out")
    assert not list((tmp_path / "out").iterdir())


def test_only_a_large_archive_is_held_to_the_expansion_limit(archive, tmp_path):
    assert unpack(pack(archive, {"zeros": bytes(2**20)}), tmp_path / "out")
    with pytest.raises(LimitError, match="times its packed size"):
        unpack(pack(archive, {"zeros": bytes(65 * 2**20)}), tmp_path / "out")


@pytest.mark.parametrize("kept", [0, 0.3, 0.9])
def test_a_cut_archive_is_refused(archive, tmp_path, kept):
    files = {f"m{i}.txt": f"{7**i} {3**i}\n".encode() for i in range(200)}
    whole = pack(archive, files).read_bytes()
    archive.write_bytes(whole[: int(kept * len(whole))])
    with pytest.raises(InputError, match=f"{archive.name}: not a whole"):
        unpack(archive, tmp_path / "out")
    assert not list((tmp_path / "out").iterdir())


@pytest.mark.parametrize("cut", [2048, 2100])
def test_a_plain_tar_cut_between_members_is_refused(tmp_path, cut):
    folder = write_files(tmp_path / "set", {f"m{i}.txt": "1 2\n" for i in range(4)})
    with tarfile.open(tmp_path / "a.tar", "w", format=tarfile.USTAR_FORMAT) as archive:
        for file in folder.iterdir():
            archive.add(file, file.name)
    os.truncate(tmp_path / "a.tar", cut)
    with pytest.raises(InputError, match="not a whole"):
        read_picks(tmp_path / "a.tar")
