"""The requests and errors of OpenAI's chat API."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field
from starlette.responses import JSONResponse


class _Strict(BaseModel):
    model_config = ConfigDict(strict=True, allow_inf_nan=False)


class _TextPart(_Strict):
    type: Literal["text"]
    text: str


class _Message(_Strict):
    role: Literal["system", "developer", "user", "assistant"]
    content: str | list[_TextPart]


class _StreamOptions(_Strict):
    include_usage: bool | None = None


class _TextFormat(_Strict):
    type: Literal["text"]


class ChatRequest(_Strict):
    """Fields that are not listed, such as `model` and `user`, do not change the answer."""

    messages: list[_Message] = Field(min_length=1)
    stream: bool | None = None
    stream_options: _StreamOptions | None = None
    max_tokens: int | None = Field(None, ge=1)
    max_completion_tokens: int | None = Field(None, ge=1)
    stop: str | list[str] | None = None
    seed: int | None = None
    temperature: float | None = Field(None, ge=0, le=2)
    top_p: float | None = Field(None, ge=0, le=1)
    presence_penalty: float | None = Field(None, ge=-2, le=2)
    frequency_penalty: float | None = Field(None, ge=-2, le=2)
    # As other local servers name them.
    top_k: int | None = Field(None, ge=0, lt=2**31)
    min_p: float | None = Field(None, ge=0, le=1)
    repetition_penalty: float | None = Field(None, gt=0, le=100)
    chat_template_kwargs: dict[str, bool] | None = None
    # Not implemented, and so refused unless they ask for nothing.
    n: Literal[1] | None = None
    logprobs: Literal[False] | None = None
    logit_bias: dict[str, Any] | None = Field(None, max_length=0)
    tools: list[Any] | None = Field(None, max_length=0)
    functions: list[Any] | None = Field(None, max_length=0)
    response_format: _TextFormat | None = None

    def chat_arguments(self) -> dict[str, Any]:
        sampling = {"temperature", "top_k", "top_p", "min_p", "seed", "stop"}
        penalties = {"repetition_penalty", "presence_penalty", "frequency_penalty"}
        arguments = self.model_dump(include={"messages", *sampling, *penalties}, exclude_none=True)
        for message in arguments["messages"]:
            if message["role"] == "developer":
                message["role"] = "system"
        return {
            **arguments,
            "max_tokens": self.max_completion_tokens or self.max_tokens,
            "template_variables": self.chat_template_kwargs,
        }


def error_body(status: int, message: str) -> dict[str, Any]:
    kind = "server_error" if status >= 500 else "invalid_request_error"
    return {"error": {"message": message, "type": kind, "param": None, "code": None}}


def error_response(status: int, message: str) -> JSONResponse:
    return JSONResponse(error_body(status, message), status)
