"""Starts the program that is installed with the package."""

import os
import signal
import sys
from pathlib import Path


def main() -> None:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and the program would too
    os.execv(Path(__file__).with_name("rowblock"), ["rowblock", *sys.argv[1:]])


if __name__ == "__main__":
    main()
