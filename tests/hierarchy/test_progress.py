import io
from contextlib import redirect_stderr

import numba
import pytest

from hierarchy.progress import COMPILING, show_progress, track


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture(autouse=True)
def plain_environment(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "120")
    for name in ("FORCE_COLOR", "TTY_COMPATIBLE", "TTY_INTERACTIVE"):
        monkeypatch.delenv(name, raising=False)


def test_a_terminal_shows_the_work_and_its_steps_but_no_empty_one():
    with redirect_stderr(Terminal()) as shown, show_progress("Training"):
        assert list(track("abc", "Letters")) == ["a", "b", "c"]
        assert not list(track([], "Nothing"))
    assert all(part in shown.getvalue() for part in ("Training", "Letters", "0/3"))
    assert not any(part in shown.getvalue() for part in ("Nothing", "0/?", COMPILING))


def test_nothing_is_drawn_unasked_or_into_a_file():
    with redirect_stderr(Terminal()) as unasked:
        list(track("abc", "Letters"))
    with redirect_stderr(io.StringIO()) as file, show_progress():
        list(track("abc", "Letters"))
    assert unasked.getvalue() == file.getvalue() == ""


def test_compiling_is_shown_while_it_lasts():
    double = numba.njit(lambda number: 2 * number)
    with redirect_stderr(Terminal()) as shown, show_progress():
        assert double(2) == 4
        list(track("a", "Afterwards"))
    during, _, after = shown.getvalue().partition("Afterwards")
    assert COMPILING in during and COMPILING not in after
