"""A tool's JSON schemas, with nothing in them that only costs a model tokens."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, JsonValue
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue, models_json_schema
from pydantic_core import core_schema

from sparksleuth.mcp.replies import Failure


class _Untitled(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: object) -> bool:
        return False


class _Input(_Untitled):
    def nullable_schema(self, schema: core_schema.NullableSchema) -> JsonSchemaValue:
        """Null is taken as a parameter left out, and need not be offered."""
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        if schema.get("default") in (None, ()):
            return self.generate_inner(schema["schema"])
        return super().default_schema(schema)


def input_schema(arguments: type[BaseModel]) -> JsonSchemaValue:
    """Without references, which some clients do not follow."""
    schema = arguments.model_json_schema(schema_generator=_Input)
    definitions = schema.pop("$defs", {})
    return {key: _inlined(value, definitions) for key, value in schema.items() if key != "title"}


def _inlined(value: JsonValue, definitions: Mapping[str, dict[str, Any]]) -> JsonValue:
    if isinstance(value, list):
        return [_inlined(item, definitions) for item in value]
    if not isinstance(value, dict):
        return value
    if isinstance(reference := value.get("$ref"), str):
        value = definitions[reference.rpartition("/")[2]] | value
    return {k: _inlined(v, definitions) for k, v in value.items() if k not in ("$ref", "title")}


def output_schema(*replies: type[BaseModel]) -> JsonSchemaValue:
    """It admits a failure too, since some clients check that against the schema as well."""
    models: list[type[BaseModel]] = [*replies, Failure]
    references, definitions = models_json_schema(
        [(model, "serialization") for model in models], schema_generator=_Untitled
    )
    return {"type": "object", "anyOf": list(references.values()), **definitions}
