"""Airlane's signal handlers inside a process of user code."""

import functools
import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

_handlers: dict[int, Callable[..., Any]] = {}  # the latest that Airlane has set
_forking = threading.local()


def in_main_thread() -> bool:
    """Only there can a signal be handled."""
    return threading.current_thread() is threading.main_thread()


@contextmanager
def handling(number: int, handler: Callable[..., Any]) -> Iterator[None]:
    previous = signal.signal(number, handler) if in_main_thread() else None
    _handlers[number] = handler
    try:
        yield
    finally:
        if previous is not None:
            signal.signal(number, previous)


@contextmanager
def interruptible() -> Iterator[None]:
    """Ctrl-C ends a test, though any exception is taken for the task's or the plugin's own failure."""
    interrupts: list[int] = []

    def interrupt(number: int, _: object) -> None:
        interrupts.append(number)
        raise KeyboardInterrupt

    with handling(signal.SIGINT, interrupt):
        yield
    if interrupts:
        raise KeyboardInterrupt


@functools.cache
def let_forks_be_terminated() -> None:
    """A forked process may miss a SIGTERM that has a Python handler, and closing a multiprocessing.Pool then hangs."""

    def hold() -> None:
        _forking.mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])

    def release() -> None:
        signal.pthread_sigmask(signal.SIG_SETMASK, _forking.mask)

    def reset() -> None:
        if signal.getsignal(signal.SIGTERM) is _handlers.get(signal.SIGTERM):
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
        release()

    os.register_at_fork(before=hold, after_in_parent=release, after_in_child=reset)
