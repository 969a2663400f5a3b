"""Ctrl-C as a real signal, in a process of its own since it ends that process."""

import signal
import subprocess
import sys
from pathlib import Path
from textwrap import indent

import pytest

from experiments.interruption import exit_on_ctrl_c

SCRIPT = """
import ctypes, signal
from concurrent.futures import ThreadPoolExecutor
from threading import Event
from unittest.mock import patch
from experiments import cli

def ctrl_c():
    signal.raise_signal(signal.SIGINT)

def command():
    try:
{work}
    finally:
        {clean_up}
        print("cleaned up")

signal.signal(signal.SIGINT, signal.{handler})
with patch.object(cli, "build_app", lambda: command):
    cli.main()
"""
WORK = {
    "a job that never ends": "with ThreadPoolExecutor() as pool: pool.submit(Event().wait); ctrl_c()",
    "a callback from C": "ctypes.CFUNCTYPE(None)(ctrl_c)(); Event().wait()",
    "another error in its place": "try: ctrl_c()\nfinally: raise SystemError",
}


def ending(work, clean_up="pass", handler="default_int_handler"):
    script = SCRIPT.format(work=indent(work, " " * 8), clean_up=clean_up, handler=handler)
    root = Path(__file__).parents[2]
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, cwd=root, timeout=60
    )
    return done.returncode, done.stdout, done.stderr


@pytest.mark.parametrize("obstacle", WORK)
def test_ctrl_c_cleans_up_and_ends_quietly_despite(obstacle):
    assert ending(WORK[obstacle]) == (130, "cleaned up\n", "")


def test_a_second_ctrl_c_does_not_cut_the_clean_up_short():
    assert ending("ctrl_c()", clean_up="ctrl_c()") == (130, "cleaned up\n", "")


def test_a_background_job_stays_deaf():
    assert ending("ctrl_c(); print('done')", handler="SIG_IGN") == (0, "done\ncleaned up\n", "")


def test_other_errors_pass_and_the_handler_is_restored():
    before = signal.getsignal(signal.SIGINT)
    with pytest.raises(KeyError), exit_on_ctrl_c():
        raise KeyError
    assert signal.getsignal(signal.SIGINT) is before
