"""The routes."""

import asyncio
import json
import time
import uuid
from collections.abc import AsyncIterator
from typing import Any

from pydantic import ValidationError
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Route

from circlet.llm import Answer, LanguageModel
from circlet.llm.serve._protocol import ChatRequest, error_body, error_response
from circlet.llm.serve._worker import Job, Worker

_MAX_BODY_BYTES = 2 << 20
_BODY_SECONDS = 30


async def _read_body(request: Request) -> bytearray:
    too_large = HTTPException(413, f"the request is larger than {_MAX_BODY_BYTES} bytes")
    if int(request.headers.get("content-length", 0)) > _MAX_BODY_BYTES:
        raise too_large
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > _MAX_BODY_BYTES:
            raise too_large
    return body


async def _read_request(request: Request) -> ChatRequest:
    try:
        body = await asyncio.wait_for(_read_body(request), _BODY_SECONDS)
        return ChatRequest.model_validate_json(body)
    except (asyncio.TimeoutError, ClientDisconnect):
        raise HTTPException(408, "the request did not arrive whole") from None
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "the request"
        raise HTTPException(400, f"{place}: {first['msg']}") from None


async def _cancel_when_gone(request: Request, job: Job) -> None:
    try:
        while (await request.receive())["type"] != "http.disconnect":
            pass
    finally:
        job.cancel()


def _outcome(job: Job) -> Answer:
    if job.future.cancelled():
        raise HTTPException(408, "the client has left")
    if error := job.future.exception():
        raise HTTPException(400 if isinstance(error, ValueError) else 500, str(error))
    return job.future.result()


def _usage(answer: Answer) -> dict[str, Any]:
    return {
        "prompt_tokens": answer.prompt_tokens,
        "completion_tokens": len(answer.tokens),
        "total_tokens": answer.prompt_tokens + len(answer.tokens),
        "prompt_tokens_details": {"cached_tokens": answer.reused_tokens},
    }


def _choices(answer: Answer | None, **content: dict[str, str]) -> list[dict[str, Any]]:
    reason = answer and ("stop" if answer.finish == "stop" else "length")
    return [{"index": 0, **content, "finish_reason": reason}]


async def _events(job: Job, head: dict[str, Any], with_usage: bool) -> AsyncIterator[str]:
    def event(**fields: Any) -> str:
        return f"data: {json.dumps({**head, 'object': 'chat.completion.chunk', **fields})}\n\n"

    yield event(choices=_choices(None, delta={"role": "assistant", "content": ""}))
    async for piece in job.pieces():
        yield event(choices=_choices(None, delta={"content": piece}))
    try:
        answer = _outcome(job)
    except HTTPException as error:
        yield event(**error_body(error.status_code, error.detail))
        return
    yield event(choices=_choices(answer, delta={}))
    if with_usage:
        yield event(choices=[], usage=_usage(answer))
    yield "data: [DONE]\n\n"


def _on_error(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    return error_response(error.status_code, error.detail)


def create_app(model: LanguageModel, name: str, max_queue: int) -> Starlette:
    worker = Worker(model, max_queue)
    watchers: set[asyncio.Task[None]] = set()  # The event loop does not keep its tasks alive.
    card = {"id": name, "object": "model", "created": int(time.time()), "owned_by": "circlet"}

    async def list_models(request: Request) -> Response:
        return JSONResponse({"object": "list", "data": [card]})

    async def get_model(request: Request) -> Response:
        if request.path_params["name"] != name:
            raise HTTPException(404, "there is no such model")
        return JSONResponse(card)

    async def complete(request: Request) -> Response:
        chat = await _read_request(request)
        job = worker.submit(chat.chat_arguments())
        if job is None:
            raise HTTPException(429, f"{max_queue} requests are waiting already")
        watcher = asyncio.create_task(_cancel_when_gone(request, job))
        watchers.add(watcher)
        watcher.add_done_callback(watchers.discard)

        if await anext(job.pieces(), None) is None:
            _outcome(job)  # Raises, since the prompt was not accepted.
        head = {"id": f"chatcmpl-{uuid.uuid4().hex}", "created": int(time.time()), "model": name}
        if chat.stream:
            with_usage = bool(chat.stream_options and chat.stream_options.include_usage)
            return StreamingResponse(_events(job, head, with_usage), media_type="text/event-stream")
        message = {"role": "assistant", "content": "".join([piece async for piece in job.pieces()])}
        answer = _outcome(job)
        result = {"choices": _choices(answer, message=message), "usage": _usage(answer)}
        return JSONResponse({**head, "object": "chat.completion", **result})

    routes = [
        Route("/v1/models", list_models),
        Route("/v1/models/{name}", get_model),
        Route("/v1/chat/completions", complete, methods=["POST"]),
    ]
    return Starlette(routes=routes, exception_handlers={HTTPException: _on_error})
