"""Typed functions as HTTP endpoints. Their signatures give both the checks and the OpenAPI document."""

import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from typing import Annotated, Any, get_type_hints

import msgspec
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from stroke_eit.edge.store.faults import NoSuchExam, StoreError
from stroke_eit.edge.web.guard import refusal
from stroke_eit.errors import StrokeEitError

JSON, SVG = "application/json", "image/svg+xml"
MAX_BODY_BYTES = 32_768
Pixels = Annotated[int, msgspec.Meta(ge=100, le=4000)]


class NoPicture(StrokeEitError):
    pass


class ShuttingDown(StrokeEitError):
    pass


STATUS_OF = {NoSuchExam: 404, NoPicture: 404, ShuttingDown: 503, StoreError: 507, StrokeEitError: 409}


class Refusal(msgspec.Struct):
    error: str


@dataclass
class Endpoint:
    """The function's parameters come from the path and the query; one named `body` is the JSON body.

    It returns a value to send as JSON, or a Response of `media_type`.
    """

    method: str
    path: str
    function: Callable[..., Any]
    media_type: str = JSON

    @cached_property
    def types(self) -> dict[str, Any]:
        return get_type_hints(self.function, include_extras=True)

    @property
    def route(self) -> Route:
        return Route(self.path, self._respond, methods=[self.method])

    async def _respond(self, request: Request) -> Response:
        given = {**request.query_params, **request.path_params}
        try:
            arguments = {
                name: msgspec.convert(given[name], kind, strict=False)
                for name, kind in self.types.items()
                if name in given and name != "return"
            }
            if "body" in self.types:
                body = b""
                async for chunk in request.stream():
                    if len(body := body + chunk) > MAX_BODY_BYTES:
                        return refusal(request, 413, f"a request's body holds {MAX_BODY_BYTES} bytes at most")
                arguments["body"] = msgspec.json.decode(body or b"{}", type=self.types["body"])
        except (msgspec.DecodeError, UnicodeError, RecursionError, ClientDisconnect) as error:
            return refusal(request, 400, str(error))
        try:
            result = await run_in_threadpool(self.function, **arguments)
        except StrokeEitError as error:
            status = next(status for kind, status in STATUS_OF.items() if isinstance(error, kind))
            return refusal(request, status, str(error))
        return result if isinstance(result, Response) else json_response(result)


def json_response(value: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(value), status, media_type=JSON)


def openapi(endpoints: list[Endpoint]) -> dict[str, Any]:
    components: dict[str, Any] = {}

    def schema(kind: Any) -> dict[str, Any]:
        (found,), named = msgspec.json.schema_components([kind], ref_template="#/components/schemas/{name}")
        components.update(named)
        return {"schema": found}

    paths: dict[str, dict[str, Any]] = {}
    for endpoint in endpoints:
        types, in_path = endpoint.types, re.findall(r"{(\w+)}", endpoint.path)
        success = {} if types["return"] is Response else schema(types["return"])
        operation = {
            "operationId": endpoint.function.__name__,
            "description": inspect.getdoc(endpoint.function),
            "parameters": [
                {"name": name, "in": "path" if name in in_path else "query", "required": name in in_path}
                | schema(kind)
                for name, kind in types.items()
                if name not in ("body", "return")
            ],
            "responses": {
                "200": {"description": "Done.", "content": {endpoint.media_type: success}},
                "default": {"description": "Refused.", "content": {JSON: schema(Refusal)}},
            },
        }
        if "body" in types:
            operation["requestBody"] = {"content": {JSON: schema(types["body"])}}
        paths.setdefault(endpoint.path, {})[endpoint.method.lower()] = operation
    secret = {"type": "http", "scheme": "bearer", "description": "Needed anywhere but on loopback."}
    return {
        "openapi": "3.1.0",
        "info": {"title": "stroke-eit", "version": version("stroke-eit"), "summary": "Research use only."},
        "paths": paths,
        "security": [{}, {"secret": []}],
        "components": {"schemas": components, "securitySchemes": {"secret": secret}},
    }
