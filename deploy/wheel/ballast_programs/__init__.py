"""Holds `ballast` and `ballastd` in bin/, with their libraries, and starts them for pip's scripts.

It is not part of the package `ballast`, whose imports would delay every command.
"""

import os
import signal
import sys
from typing import NoReturn


def _become(name: str) -> NoReturn:
    # Python ignores these signals, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(os.path.join(os.path.dirname(__file__), "bin", name), sys.argv)


def ballast() -> NoReturn:
    _become("ballast")


def ballastd() -> NoReturn:
    _become("ballastd")
