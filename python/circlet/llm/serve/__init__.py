"""`circlet serve`: a language model behind OpenAI's chat API."""

import argparse
import os
import socket
from collections.abc import Sequence
from pathlib import Path

from circlet.llm import load

# Open connections, each of which may be sending a body.
_MAX_CONNECTIONS = 256


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="circlet serve",
        description="Serve a language model by OpenAI's API.",
        epilog="With CIRCLET_API_KEY set, every request must bear that key.",
    )
    add = parser.add_argument
    add("model", metavar="MODEL", help="a file, a Hugging Face folder or a Hub id")
    add("--host", default="127.0.0.1", help="the address to listen on (default: %(default)s)")
    add("--port", type=int, default=8080, help="0 takes a free one (default: %(default)s)")
    add("--allow-host", action="append", default=[], metavar="NAME", help="a name of this server")
    add("--threads", type=int, default=0, metavar="N", help="default: the fast cores")
    add("--context", type=int, metavar="N", help="default: all that the model allows")
    add("--quantize", type=str.lower, choices=["q8_0", "q4_0"], help="for float weights")
    add("--tokenizer", metavar="PATH", help="for a bare .tflite (default: beside it)")
    add("--map-file", action="store_true", help="use the file itself, which must not change")
    add("--max-queue", type=int, default=16, metavar="N", help="waiting requests (default: 16)")
    return parser


def main(argv: Sequence[str]) -> None:
    parser = _parser()
    arguments = parser.parse_args(argv)
    if not 0 <= arguments.port < 2**16 or arguments.max_queue < 0:
        parser.error("--port must be from 0 to 65535, and --max-queue must not be negative")
    try:
        import uvicorn

        from circlet.llm.serve._app import create_app
        from circlet.llm.serve._guard import Guard
    except ImportError as error:
        raise ImportError(f"{error}; for serve, pip install 'circlet[serve]'") from error

    model = load(
        arguments.model,
        threads=arguments.threads,
        context_length=arguments.context,
        quantize=arguments.quantize,
        tokenizer=arguments.tokenizer,
        map_file=arguments.map_file,
    )
    model.chat_prompt([{"role": "user", "content": "Hi"}])  # Fails now if it cannot chat.

    family = socket.AF_INET6 if ":" in arguments.host else socket.AF_INET
    with socket.create_server((arguments.host, arguments.port), family=family) as listener:
        address, port = listener.getsockname()[:2]
        app = Guard(
            create_app(model, Path(os.path.abspath(arguments.model)).name, arguments.max_queue),
            address,
            [arguments.host, *arguments.allow_host],
            os.environ.get("CIRCLET_API_KEY"),
        )
        host = f"[{address}]" if family == socket.AF_INET6 else address
        print(f"Serving at http://{host}:{port}/v1", flush=True)
        config = uvicorn.Config(
            app,
            log_level="warning",
            limit_concurrency=_MAX_CONNECTIONS,
            timeout_graceful_shutdown=1,
            lifespan="off",
            ws="none",
        )
        uvicorn.Server(config).run([listener])
