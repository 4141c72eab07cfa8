"""Frozen values that pydantic checks when they are made, and reads and writes as JSON's types."""

from functools import cache
from typing import Any, TypeVar, cast, dataclass_transform

from pydantic import ConfigDict, TypeAdapter, ValidationError
from pydantic.dataclasses import dataclass

Value = TypeVar("Value")


@dataclass_transform(frozen_default=True)
def model(cls: type[Value]) -> type[Value]:
    """A frozen dataclass. Its validator is built on first use, which keeps imports quick."""
    return cast(type[Value], dataclass(cls, frozen=True, config=ConfigDict(defer_build=True)))


def parsed(kind: type[Value], stored: Any) -> Value:
    """Raises a ValueError that names the first field at fault."""
    try:
        value: Value = _adapter(kind).validate_python(stored)  # type: ignore[arg-type]
    except ValidationError as error:
        first = error.errors()[0]
        raise ValueError(f"{'.'.join(map(str, first['loc']))}: {first['msg']}") from error
    return value


def plain(value: Any) -> dict[str, Any]:
    stored: dict[str, Any] = _adapter(type(value)).dump_python(value, mode="json")  # type: ignore[arg-type]
    return stored


@cache
def _adapter(kind: type) -> TypeAdapter[Any]:
    return TypeAdapter(kind)
