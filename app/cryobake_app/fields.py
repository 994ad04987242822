"""Describes the fields of an options model, for the flags and the forms that are made from it."""

from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel


@dataclass(frozen=True)
class Field:
    """One option, as a person meets it."""

    name: str
    kind: str
    """Its JSON type, such as "number" or "boolean"."""
    choices: list[str] | None
    default: Any
    required: bool
    help: str


def fields_of(model: type[BaseModel]) -> list[Field]:
    """List the fields of `model`, in order."""
    schema = model.model_json_schema()
    fields = []
    for name, field in schema["properties"].items():
        shape = field.get("anyOf", [field])[0]  # an optional field lists null last
        fields.append(
            Field(
                name=name,
                kind=shape.get("type", "object"),
                choices=shape.get("enum"),
                default=field.get("default"),
                required=name in schema.get("required", ()),
                help=" ".join(field.get("description", "").split()),
            )
        )
    return fields
