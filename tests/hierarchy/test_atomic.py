import errno
import os
import stat

import pytest

from hierarchy import InputError
from hierarchy.atomic import atomic_output, check_output


@pytest.fixture
def old(tmp_path):
    path = tmp_path / "out.csv"
    path.write_text("old")
    return path


def test_the_old_file_stays_until_the_new_one_is_whole_and_gives_it_its_mode(old):
    old.chmod(0o640)
    with atomic_output(old) as temporary:
        temporary.write_text("new")
        assert old.read_text() == "old"
    assert old.read_text() == "new"
    assert stat.S_IMODE(old.stat().st_mode) == 0o640
    assert list(old.parent.iterdir()) == [old]


def test_a_new_file_has_ordinary_permissions(old):
    with atomic_output(old.with_name("n" * 250)):
        pass
    assert old.with_name("n" * 250).stat().st_mode == old.stat().st_mode


@pytest.mark.parametrize(
    ("fault", "raised", "message"),
    [
        (KeyboardInterrupt(), KeyboardInterrupt, None),
        (OSError(errno.ENOSPC, "No space left on device"), InputError, "out.csv: No space left"),
    ],
)
def test_a_failure_leaves_only_the_old_file(old, fault, raised, message):
    with pytest.raises(raised, match=message), atomic_output(old) as temporary:
        temporary.write_text("half")
        raise fault
    assert old.read_text() == "old"
    assert list(old.parent.iterdir()) == [old]


def test_a_link_is_written_through(old):
    link = old.with_name("link.csv")
    link.symlink_to(old)
    with atomic_output(link) as temporary:
        temporary.write_text("new")
    assert link.is_symlink() and old.read_text() == "new"


def test_an_output_cannot_be_an_input_under_any_name(old, tmp_path):
    (tmp_path / "soft").symlink_to(old)
    (tmp_path / "hard").hardlink_to(old)
    for name in ("out.csv", "soft", "hard"):
        with pytest.raises(InputError, match="would overwrite the input"):
            check_output(tmp_path / name, [tmp_path / "absent", old])
    with pytest.raises(InputError, match="inside the input folder"):
        check_output(tmp_path / "model", [tmp_path])


def test_unwritable_outputs_are_refused_and_the_check_leaves_nothing(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for name, cause in [("", "is a folder"), ("absent/out", "no folder"), ("pipe", "a pipe")]:
        with pytest.raises(InputError, match=cause):
            check_output(tmp_path / name, [])
    check_output(tmp_path / "fine.csv", [])
    assert [path.name for path in tmp_path.iterdir()] == ["pipe"]
