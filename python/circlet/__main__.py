"""The `circlet` command: this process becomes the program that the wheel carries."""

import os
import signal
import sys
from pathlib import Path

from circlet.llm._hub import local_path


def main() -> None:
    arguments = sys.argv[1:]
    try:
        if arguments[:1] == ["serve"]:
            from circlet.llm import serve

            return serve.main(arguments[1:])
        if len(arguments) > 1 and arguments[0] in ("chat", "generate", "bench"):
            arguments[1] = local_path(arguments[1])
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    except Exception as error:  # The Hub's client has exceptions of its own.
        sys.exit(f"circlet: {error}")

    # Python ignores these, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(Path(__file__).parent / "bin" / "circlet", ["circlet", *arguments])


if __name__ == "__main__":
    main()
