import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from coalforge.core.errors import InputError
from coalforge.core.settings import Settings
from coalforge.outputs.folder import Outputs, paths_in
from coalforge.outputs.ledger import LARGE_ARRAY_BYTES, LEDGER


def write(folder, text, names, companions=(), owner="table a.tsv", **options):
    with Outputs(folder, owner, **options).writing(names) as scratch:
        for name in (*names, *companions):
            (scratch / name).write_text(text)


def shown(folder):
    return {path.name: path.read_text() for path in folder.glob("[!.]*")}


def test_a_new_set_replaces_the_old_one_also_in_a_copy_of_the_folder(tmp_path):
    write(tmp_path / "a", "first", ["a.tsv"], ["old.bed", "fit.json"])
    (tmp_path / "a/notes").write_text("mine")
    folder = shutil.copytree(tmp_path / "a", tmp_path / "b", copy_function=shutil.copy)
    write(folder, "second", ["a.tsv"], ["fit.json"])
    assert shown(folder) == {"a.tsv": "second", "fit.json": "second", "notes": "mine"}


def test_a_large_array_is_replaced_until_it_is_edited_in_place(tmp_path):
    for letter in "ab":
        write(tmp_path / "a", letter * (LARGE_ARRAY_BYTES + 1), ["X.npy"])
    path = shutil.copytree(tmp_path / "a", tmp_path / "b") / "X.npy"
    Outputs(path.parent, "table a.tsv").require_free(["X.npy"])
    with path.open("r+") as file:
        file.write("c")
    with pytest.raises(InputError, match="X.npy"):
        write(path.parent, "new", ["X.npy"])
    assert path.read_text()[:2] == "cb"


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: path.write_text("mine"), "was not written by coalforge"),
        (os.mkfifo, "is a pipe or a device"),
        (Path.mkdir, "is a folder"),
        (lambda path: path.symlink_to("nowhere"), "is a link"),
        (lambda path: write(path.parent, "theirs", [path.name], owner="scan"), "is a result of the scan"),
    ],
)
def test_what_is_not_ours_is_refused_before_the_work(tmp_path, make, cause):
    make(tmp_path / "a.tsv")
    before = (tmp_path / "a.tsv").lstat()
    with pytest.raises(InputError, match=f"a.tsv {cause}.*choose another --out"):
        Outputs(tmp_path, "table a.tsv").writing(["a.tsv"]).__enter__()
    assert (tmp_path / "a.tsv").lstat() == before


@pytest.mark.parametrize("name", ["a.tsv", "fit.json"])
def test_an_edit_is_noticed_though_size_and_time_stay_and_it_is_made_during_the_work(tmp_path, name):
    write(tmp_path, "first", ["a.tsv"], ["fit.json"])
    status = (tmp_path / name).stat()
    with pytest.raises(InputError, match=f"{name} was changed"):  # noqa: SIM117
        with Outputs(tmp_path, "table a.tsv").writing(["a.tsv"]) as scratch:
            (scratch / "a.tsv").write_text("second")
            (tmp_path / name).write_text("First")
            os.utime(tmp_path / name, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert shown(tmp_path) == {"a.tsv": "first", "fit.json": "first", name: "First"}


def test_our_own_file_is_kept_where_it_is_an_input_within_a_folder(tmp_path):
    write(tmp_path / "out", "first", ["a.tsv"])
    (tmp_path / "given").mkdir()
    os.link(tmp_path / "out/a.tsv", tmp_path / "given/windows.bed")
    with pytest.raises(InputError, match=r"a\.tsv is the input .*windows\.bed"):
        write(tmp_path / "out", "second", ["a.tsv"], inputs={"folder": tmp_path / "given"})


def test_companions_make_way_for_another_tables_but_the_users_files_and_inputs_never_move(tmp_path):
    write(tmp_path, "a", ["a.tsv"], ["fit.json", "regions.bed"])
    for name in ("report.html", "b.tsv.report.html"):
        (tmp_path / name).write_text("mine")
    companions = ["fit.json", "regions.bed", "report.html"]
    for _ in range(2):
        write(tmp_path, "b", ["b.tsv"], companions, owner="table b.tsv", inputs=[tmp_path / "regions.bed"])
        assert shown(tmp_path) == {
            **dict.fromkeys(["a.tsv", "a.tsv.fit.json", "regions.bed"], "a"),
            **dict.fromkeys(["b.tsv", "fit.json", "b.tsv.regions.bed", "b.tsv.2.report.html"], "b"),
            **dict.fromkeys(["report.html", "b.tsv.report.html"], "mine"),
        }


def test_tables_written_at_once_all_keep_their_files(tmp_path):
    def one(name):
        write(tmp_path, name, [name], ["fit.json"], owner=f"table {name}")

    names = [f"{i}.tsv" for i in range(6)]
    with ThreadPoolExecutor(3) as pool:
        for _ in range(2):
            list(pool.map(one, names))
    assert sorted(shown(tmp_path).values()) == sorted(2 * names)


def test_failed_work_leaves_nothing_and_an_empty_file_may_be_filled(tmp_path):
    with pytest.raises(KeyError), Outputs(tmp_path / "new", "scan").writing(["a.tsv"]) as scratch:
        (scratch / "a.tsv").write_text("half")
        raise KeyError
    assert not list(tmp_path.iterdir())
    (tmp_path / "a.tsv").touch()
    write(tmp_path, "first", ["a.tsv"])
    assert shown(tmp_path) == {"a.tsv": "first"}


def test_a_file_for_a_folder_and_a_damaged_ledger_are_named(tmp_path):
    (tmp_path / LEDGER).write_text("{")
    with pytest.raises(InputError, match="is damaged"):
        write(tmp_path, "", ["a.tsv"])
    with pytest.raises(InputError, match="is a file, where a folder is needed"):
        write(tmp_path / LEDGER / "below", "", ["a.tsv"])


def test_inputs_are_found_at_any_depth_and_words_are_not_files():
    class Block(Settings):
        accessible: str | float | Path
        more: dict

    block = Block(accessible="all", more={"maps": [Path("a"), (Path("b"), 0.85)]})
    assert list(paths_in([block, None])) == [Path("a"), Path("b")]


def test_a_file_that_a_later_run_does_not_make_is_not_left_as_if_it_had(tmp_path):
    for names, made in ((["a.tsv", "best.png"], 2), (["b.tsv", "best.png"], 1)):
        with Outputs(tmp_path, "scan", adds=True).writing(names) as folder:
            for name in names[:made]:
                (folder / name).write_text(name)
    assert sorted(path.name for path in tmp_path.glob("[!.]*")) == ["a.tsv", "b.tsv"]
