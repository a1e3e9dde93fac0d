"""The entry point, and the one place where an error becomes a message and an exit status."""

import gc
import io
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from harken.cli.parser import VERBS, build_parser
from harken.cli.text import plain
from harken.core.errors import HarkenError

FIXABLE, INTERRUPTED, PIPE_CLOSED = 1, 130, 141


def main() -> NoReturn:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # A console that lacks a character must not end the run.
    gc.set_threshold(200_000)  # Importing the numerical libraries would otherwise set off hundreds of collections.
    status = run(sys.argv[1:])
    if status in (INTERRUPTED, PIPE_CLOSED):
        os._exit(status)  # An orderly exit would wait for running tasks, and flush into the closed pipe again.
    gc.freeze()  # Spares the exit a last collection over the numerical libraries' objects.
    sys.exit(status)


def run(arguments: Sequence[str]) -> int:
    """Run one command and return its exit status. Wrong usage raises SystemExit(2), as argparse does."""
    options = (parser := build_parser()).parse_args(arguments)
    if options.verb == "find" and not (options.examples or options.label):
        parser.error("find needs --examples, or a --label of which the collection has examples")
    try:
        print(VERBS[options.verb].run(options), flush=True)
    except BrokenPipeError:
        return PIPE_CLOSED
    except KeyboardInterrupt:
        return _fail("Interrupted.", INTERRUPTED)
    except HarkenError as error:
        return _fail(str(error))
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror or error}.")
    except MemoryError:
        return _fail("Out of memory. Try fewer --workers.")
    return 0


def _fail(message: str, status: int = FIXABLE) -> int:
    print("harken:", "\n".join(plain(line) for line in message.split("\n")), file=sys.stderr, flush=True)
    return status
