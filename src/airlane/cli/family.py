"""The processes of `airlane standalone`: one for each component, restarted when it dies."""

import gc
import os
import signal
import sys
import threading
import time
import traceback
from typing import NoReturn

from airlane.cli.main import main
from airlane.cli.output import say
from airlane.model.errors import Invalid

STOP_SIGNALS = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP}
SIGNALS = {*STOP_SIGNALS, signal.SIGCHLD}
# After the first of these the scheduler waits for running tasks, and after the second it stops them.
ESCALATION = ((signal.SIGTERM, 10), (signal.SIGTERM, 20), (signal.SIGKILL, 20))  # each with the seconds it is given
SETTLED_SECONDS = 10  # a component that fails sooner than this would only fail again


class Family:
    """Forked, so that they share what is already imported. Signals are held back, and taken one at a time."""

    def __init__(self) -> None:
        self._children: dict[int, tuple[list[str], float]] = {}
        self._lifeline, self._holder = os.pipe()  # reads as ended once this process is gone, however it went
        signal.pthread_sigmask(signal.SIG_BLOCK, SIGNALS)
        gc.freeze()

    def start(self, words: list[str]) -> None:
        sys.stdout.flush()
        if not (pid := os.fork()):
            self._become(words)
        self._children[pid] = (words, time.monotonic())

    def tend(self, timeout: float) -> bool:
        """Wait for a signal, and restart what has died. False when asked to stop."""
        if (received := signal.sigtimedwait(SIGNALS, timeout)) and received.si_signo in STOP_SIGNALS:
            return False
        for words, age, code in self._reap():
            if code >= 0 and age < SETTLED_SECONDS:
                raise Invalid(f"The {words[0]} could not start")
            say(f"The {words[0]} exited with {code}: starting it again")
            self.start(words)
        return True

    def stop(self) -> None:
        """Each further request to stop cuts a wait short."""
        say("Stopping")
        for number, seconds in ESCALATION:
            for pid in self._children:
                os.kill(pid, number)
            deadline = time.monotonic() + seconds
            while self._children:
                received = signal.sigtimedwait(SIGNALS, max(deadline - time.monotonic(), 0))
                self._reap()
                if received is None or received.si_signo in STOP_SIGNALS:
                    break

    def _reap(self) -> list[tuple[list[str], float, int]]:
        """The command, age and exit code of each that has ended."""
        ended = []
        while self._children and (status := os.waitpid(-1, os.WNOHANG))[0]:
            if child := self._children.pop(status[0], None):  # as a container's first process, it also reaps orphans
                ended.append((child[0], time.monotonic() - child[1], os.waitstatus_to_exitcode(status[1])))
        return ended

    def _become(self, words: list[str]) -> NoReturn:
        code = 1
        try:
            os.setsid()  # Ctrl-C reaches only the parent, which passes it on once
            os.close(self._holder)
            threading.Thread(target=self._follow_parent, daemon=True).start()
            signal.pthread_sigmask(signal.SIG_UNBLOCK, SIGNALS)
            code = main(words)
        except Exception:
            traceback.print_exc()
        finally:
            os._exit(code)

    def _follow_parent(self) -> None:
        os.read(self._lifeline, 1)
        for number, seconds in ESCALATION:
            os.kill(os.getpid(), number)
            time.sleep(seconds)
