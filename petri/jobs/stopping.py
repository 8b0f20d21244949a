"""Ctrl-C and SIGTERM as requests to save and stop.

A second Ctrl-C acts at once. A second SIGTERM does not, since a scheduler and a parent process may each send one.
"""

import contextlib
import itertools
import signal
import threading
from collections.abc import Callable, Iterator


@contextlib.contextmanager
def _handled(handler: Callable[..., None], *numbers: signal.Signals) -> Iterator[None]:
    """Only the main thread hears signals, so in another this does nothing."""
    heard = numbers if threading.current_thread() is threading.main_thread() else ()
    before = {number: signal.signal(number, handler) for number in heard}
    try:
        yield
    finally:
        for number, earlier in before.items():
            signal.signal(number, signal.SIG_DFL if earlier is None else earlier)


def interrupt_on_sigterm() -> contextlib.AbstractContextManager[None]:
    """Within it, the first SIGTERM raises KeyboardInterrupt, as Ctrl-C does."""

    def interrupt(*_: object) -> None:
        signal.signal(signal.SIGTERM, lambda *_: None)
        raise KeyboardInterrupt("SIGTERM")

    return _handled(interrupt, signal.SIGTERM)


@contextlib.contextmanager
def stop_requests() -> Iterator[threading.Event]:
    """Within it, Ctrl-C or SIGTERM sets the event, for a loop that stops when it is ready."""
    stop, on_ctrl_c, count = threading.Event(), signal.getsignal(signal.SIGINT), itertools.count()

    def request(*_: object) -> None:
        signal.signal(signal.SIGINT, on_ctrl_c)
        if next(count) == 0:  # A second signal may come while the first holds the event's lock.
            stop.set()

    with _handled(request, signal.SIGINT, signal.SIGTERM):
        yield stop
