import zipfile

import msprime
import pytest
import tszip

from coalforge.core.errors import InputError
from coalforge.io.trees import find_files, load_trees


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trees")
    ts = msprime.sim_mutations(msprime.sim_ancestry(3, sequence_length=100, random_seed=1), 0.1, random_seed=1)
    ts.dump(folder / "a.trees")
    tszip.compress(ts, folder / "a.tsz")
    return folder, ts


@pytest.mark.parametrize("name", ["a.trees", "a.tsz"])
def test_whole_files_load_and_cut_ones_are_named(saved, tmp_path, name):
    folder, ts = saved
    assert load_trees(folder / name).equals(ts, ignore_provenance=True)
    whole = (folder / name).read_bytes()
    for content in (b"", b"text", whole[:70], whole[:-200]):
        (tmp_path / name).write_bytes(content)
        with pytest.raises(InputError, match=f"{name} is not a whole"):
            load_trees(tmp_path / name)


def test_another_zip_is_named(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.tsz", "w") as archive:
        archive.writestr("x", "y")
    with pytest.raises(InputError, match="a.tsz is not a whole"):
        load_trees(tmp_path / "a.tsz")


def test_each_file_is_found_once_under_its_direct_path(tmp_path):
    base = tmp_path / "base"
    for name in ("base/z/deep/1.TREES", "base/2.tsz", "base/._2.tsz", "base/x.txt", "away/3.trees", "beside.trees"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    links = {"a": "z", "0.tsz": "2.tsz", "z/loop": "..", "up": "..", "out": "../away", "self": "self"}
    for link, target in links.items():
        (base / link).symlink_to(target)
    assert [str(path) for path in find_files(base)] == ["2.tsz", "out/3.trees", "z/deep/1.TREES"]
    (base / "gone.trees").symlink_to("nothing")
    with pytest.raises(InputError, match="gone.trees is a link"):
        find_files(base)
