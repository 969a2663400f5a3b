"""Ctrl-C ends a command soon and quietly, whatever the command was doing."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Timer
from time import monotonic

INTERRUPTED = 130
CLEAN_UP_SECONDS = 1.0


@contextmanager
def exit_on_ctrl_c() -> Iterator[None]:
    """After Ctrl-C, let the block clean up, and end the process without waiting for its threads."""
    interruptions: list[float] = []

    def interrupt(*_: object) -> None:
        if interruptions and monotonic() < interruptions[-1] + CLEAN_UP_SECONDS:
            return
        interruptions.append(monotonic())
        # One interruption is not always enough: a thread pool then waits for jobs that cannot be stopped,
        # and a callback from C, as in Numba's compiler, prints the exception and carries on.
        sys.unraisablehook = lambda _: None
        again = Timer(CLEAN_UP_SECONDS, os.kill, (os.getpid(), signal.SIGINT))
        again.daemon = True
        again.start()
        raise KeyboardInterrupt

    previous = signal.getsignal(signal.SIGINT)
    # A script's background jobs are started deaf to Ctrl-C, and stay so.
    signal.signal(signal.SIGINT, previous if previous == signal.SIG_IGN else interrupt)
    try:
        yield
    finally:
        # Whatever was raised: a kernel turns the interruption into a SystemError.
        if interruptions:
            try:
                sys.stdout.flush()
            finally:
                os._exit(INTERRUPTED)
        signal.signal(signal.SIGINT, previous)
