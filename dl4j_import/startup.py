"""Lets Ctrl-C end the command quietly while this package is still being imported.

Python imports the package before any of the command's code runs, so this is its first import. A
program that only uses the library keeps its KeyboardInterrupt.
"""

import signal
import sys
from pathlib import PurePath


def _is_the_command() -> bool:
    program = PurePath(sys.argv[0]).stem if sys.argv else ""
    # Until `python -m NAME` has found its module, the program is called "-m".
    module = sys.orig_argv[-len(sys.argv)] if program == "-m" else ""
    return program == "dl4j-import" or module == "dl4j_import"


if _is_the_command() and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
