"""Runs a program that was written for LiteRT or TFLite on circlet, unedited."""

import argparse
import os
import sys

from circlet.litert import install, library_path


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m circlet.litert", description=__doc__)
    parser.add_argument("-m", action="store_true", help="the program is a module")
    parser.add_argument(
        "--library", action="store_true", help="print the path of libtensorflowlite_c.so instead"
    )
    parser.add_argument("program", nargs=argparse.REMAINDER, help="a script, and its arguments")
    arguments = parser.parse_args()
    if arguments.library:
        print(library_path())
        return
    if not arguments.program:
        parser.error("a script is needed")
    install()  # Which reaches the Python that this process becomes.
    module = ["-m"] if arguments.m else []
    os.execv(sys.executable, [sys.executable, *module, *arguments.program])


if __name__ == "__main__":
    main()
