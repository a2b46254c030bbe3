import pytest

from coalforge.core import files


@pytest.mark.parametrize("as_folder", [False, True])
def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, as_folder):
    path = tmp_path / "result"
    path.write_text("old")
    with pytest.raises(OSError, match="disk full"), files.atomic(path) as draft:
        draft.mkdir() if as_folder else draft.write_text("half")
        raise OSError("disk full")
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "old"
