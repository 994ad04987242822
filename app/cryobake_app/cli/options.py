"""Turns an options model into a command's flags."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click
from pydantic import BaseModel, ValidationError

from cryobake_app.fields import Field, fields_of

Command = Callable[..., None]

_TYPES = {"integer": int, "number": float, "string": str, "array": str}


def options_from(
    model: type[BaseModel], argument: str = "options", **flags: str
) -> Callable[[Command], Command]:
    """Give a command one flag per field of `model`, and pass it the model as `argument`.

    `radius_px` becomes `--radius PX`; a keyword such as `diameter_angstrom="--diameter"` renames.
    """
    fields = fields_of(model)
    flags = {f.name: "--" + f.name.removesuffix("_px").replace("_", "-") for f in fields} | flags

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(**values: Any) -> None:
            found = {field.name: values.pop(field.name) for field in fields}
            given = {name: value for name, value in found.items() if value not in (None, ())}
            try:
                options = model(**given)
            except ValidationError as error:
                problem = error.errors()[0]
                flag = flags[str(problem["loc"][0])] + ": " if problem["loc"] else ""
                message = problem["msg"].removeprefix("Value error, ")
                raise click.UsageError(flag + message) from error
            command(**values, **{argument: options})

        for field in reversed(fields):
            _option(field, flags[field.name])(run)
        return run

    return decorate


def _option(field: Field, flag: str) -> Callable[[Command], Command]:
    if field.kind == "boolean":
        switch = flag if field.default is False else f"{flag}/--no-{flag[2:]}"
        return click.option(switch, field.name, is_flag=True, default=None, help=field.help)
    unit = field.name.rpartition("_")[2]
    return click.option(
        flag,
        field.name,
        type=click.Choice(field.choices) if field.choices else _TYPES[field.kind],
        metavar=unit.upper() if unit in ("px", "angstrom") else None,
        required=field.required,
        multiple=field.kind == "array",
        help=field.help + ("" if field.default is None else f"  [default: {field.default}]"),
    )
