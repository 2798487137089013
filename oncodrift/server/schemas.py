"""OpenAPI for routes that decode their own bodies, made from the very types that they decode."""

from typing import Any

import msgspec
from fastapi import FastAPI

from oncodrift.server.replies import Refusal
from oncodrift.stream.decoding import JSON


class Schemas:
    """Gathers the types of an app's routes into its document."""

    def __init__(self, app: FastAPI) -> None:
        self._components: dict[str, Any] = {}
        plain = app.openapi

        def openapi() -> dict[str, Any]:
            document = plain()
            document["components"] = {
                "schemas": self._components,
                "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
            }
            return document

        app.openapi = openapi  # type: ignore[method-assign]

    def route(
        self, gives: Any, takes: Any = None, *, batch: bool = False, media: str = JSON
    ) -> dict[str, Any]:
        """A route's keyword arguments. With ``batch``, it also takes and gives arrays."""
        responses = {
            "200": self._body("The answer", [gives, list[gives]][: 1 + batch], media),
            "4XX": self._body("Refused, with the cause", [Refusal]),
            "503": self._body("Not now: send it again", [Refusal]),
        }
        extra: dict[str, Any] = {"security": [{"token": []}, {}]}
        if batch:
            either = {"anyOf": self._schemas([gives, Refusal])}
            content = {JSON: {"schema": {"type": "array", "items": either}}}
            responses["207"] = {"description": "Some were refused", "content": content}
        if takes:
            body = self._body("JSON, or MessagePack", [takes, list[takes]][: 1 + batch])
            extra["requestBody"] = body | {"required": True}
        return {"responses": responses, "openapi_extra": extra, "response_model": None}

    def _body(self, description: str, kinds: list[Any], media: str = JSON) -> dict[str, Any]:
        schema = {"anyOf": self._schemas(kinds)} if media == JSON else {"type": "string"}
        return {"description": description, "content": {media: {"schema": schema}}}

    def _schemas(self, kinds: list[Any]) -> list[dict[str, Any]]:
        template = "#/components/schemas/{name}"
        schemas, components = msgspec.json.schema_components(kinds, ref_template=template)
        self._components |= components
        return list(schemas)
