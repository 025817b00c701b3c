# PYTHON_ARGCOMPLETE_OK
"""Parse the arguments, import the one command that they name, and turn what it raises into an exit code."""

import gc
import importlib
import io
import os
import sys
from collections.abc import Sequence

from airlane.cli.output import say
from airlane.cli.parser import build_parser
from airlane.cli.session import Session
from airlane.model.errors import AirlaneError

INTERRUPTED, PIPE_CLOSED = 130, 141  # as shells report SIGINT and SIGPIPE
FACADE = os.path.join(os.path.dirname(os.path.dirname(__file__)), "facade")


def main(argv: Sequence[str] | None = None) -> int:
    gc.set_threshold(20_000)  # imports and batches make objects by the thousand, and hardly any garbage in cycles
    words = sys.argv[1:] if argv is None else argv
    if "_ARGCOMPLETE" in os.environ:
        import argcomplete  # only the shell's completion needs it

        argcomplete.autocomplete(build_parser())
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")  # as files are, whatever the locale
    if sys.path[0] != FACADE:
        sys.path.insert(0, FACADE)  # ahead of a real Airflow, for secrets backends and other classes that settings name
    flags = vars(build_parser(words).parse_args(words))
    module, _, function = flags.pop("handler").partition(".")
    flags.pop("moot", None)
    session = Session(flags.pop("project"), flags.pop("verbose"))
    try:
        handler = getattr(importlib.import_module(f"airlane.cli.handlers.{module}"), function)
        if argv is None:  # the process is its own
            gc.freeze()  # or the collector walks all that was imported, several times as Python exits
        code: int = handler(session, **flags) or 0
        sys.stdout.flush()
        return code
    except BrokenPipeError:  # as in `airlane dags list | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return PIPE_CLOSED
    except (AirlaneError, OSError, UnicodeError) as error:
        if session.verbose:
            raise
        say(f"Error: {error}")
        return 1
    except KeyboardInterrupt:
        return INTERRUPTED
    finally:
        session.close()
