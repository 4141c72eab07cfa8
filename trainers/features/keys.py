"""Keys that change when some data does, or the code that a function runs through."""

import ast
import hashlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from dataclasses import fields, is_dataclass
from functools import cache, partial
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

import memeapp
import trainers

# Datasets read their tables through these, but no feature is computed in them.
_INTERFACES = tuple(f"memeapp.{name}" for name in ("cli", "server", "ui", "pages", "batch"))


def _read_sources() -> dict[str, bytes]:
    sources = {}
    for package in (memeapp, trainers):
        folder = Path(package.__path__[0])
        for path in folder.rglob("*.py"):
            name = ".".join(path.relative_to(folder.parent).with_suffix("").parts)
            sources[name.removesuffix(".__init__")] = path.read_bytes()
    return sources


# Read at once: an edit during a long run must not claim the values that the old code makes.
_SOURCES = _read_sources()


def data_key(value: object) -> str:
    """Of plain values, arrays, files and dataclasses, however nested."""
    return hashlib.sha256(repr(_identity(value)).encode()).hexdigest()[:32]


def code_key(compute: Callable[..., Any], kinds: Iterable[type] = ()) -> str:
    """Of the function, what it names, the classes of its arguments, and all that those import.

    Of the function's own module only what it names counts. Comments and layout never do.
    """
    home = getattr(compute, "__module__", None)
    parts, modules = [], set()
    waiting: list[Any] = [compute, *kinds]
    followed = set()
    while waiting:
        value = waiting.pop()
        if isinstance(value, partial):
            waiting += [value.func, *value.args, *value.keywords.values()]
        elif isinstance(value, MethodType):
            waiting.append(value.__self__)
        elif isinstance(value, FunctionType) and _is_near(value, home):
            if value not in followed:
                followed.add(value)
                parts.append(_bytecode(value.__code__))
                names = list(_names(value.__code__))
                modules.update(names)  # those of its own imports are among them
                named = [value.__globals__[name] for name in names if name in value.__globals__]
                parts += [data_key(each) for each in named if _is_constant(each)]
                waiting += [*named, *(value.__defaults__ or ())]
                waiting += [cell.cell_contents for cell in value.__closure__ or ()]
        elif isinstance(value, str | int | float):
            parts.append(repr(value))
        else:
            modules.update(_homes(value))
    return data_key([parts, {name: _module(name)[0] for name in _with_imports(modules)}])


def _identity(value: object) -> object:
    if isinstance(value, str | int | float | None):
        return value
    if isinstance(value, bytes):
        return hashlib.sha256(value).digest()
    if isinstance(value, Path):
        found = value.stat()
        return (*value.parts[-2:], found.st_size, found.st_mtime_ns)
    if isinstance(value, np.ndarray):
        return (value.shape, value.dtype.str, _identity(value.tobytes()))
    if isinstance(value, Mapping):
        return sorted(repr(_identity(pair)) for pair in value.items())
    if isinstance(value, Set):
        return sorted(repr(_identity(each)) for each in value)
    if isinstance(value, list | tuple):
        return [_identity(each) for each in value]
    if is_dataclass(value):
        return [_identity(getattr(value, field.name)) for field in fields(value)]
    return value


def _is_near(function: FunctionType, home: str | None) -> bool:
    return function.__module__ == home or "<locals>" in function.__qualname__


def _is_constant(value: object) -> bool:
    return not (callable(value) or isinstance(value, ModuleType))


def _homes(value: Any) -> list[str]:
    if isinstance(value, ModuleType):
        return [value.__name__]
    ancestors = (value if isinstance(value, type) else type(value)).__mro__
    return [getattr(each, "__module__", "") for each in (value, *ancestors)]


def _bytecode(code: CodeType) -> str:
    constants = [_bytecode(c) if isinstance(c, CodeType) else c for c in code.co_consts]
    return data_key([code.co_code, code.co_names, constants])


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _with_imports(modules: Set[str]) -> set[str]:
    found, waiting = set(), modules & _SOURCES.keys()
    while waiting:
        found.update(waiting)
        imported = {name for module in waiting for name in _module(module)[1]}
        waiting = {n for n in imported & _SOURCES.keys() - found if not n.startswith(_INTERFACES)}
    return found


def _module(name: str) -> tuple[str, frozenset[str]]:
    return _parsed(_SOURCES[name])


@cache
def _parsed(source: bytes) -> tuple[str, frozenset[str]]:
    """A key of its syntax, and each name that it imports, even late."""
    tree, imported = ast.parse(source), set[str]()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            imported.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            imported.add(str(node.module))
            imported.update(f"{node.module}.{alias.name}" for alias in node.names)
    return data_key(ast.dump(tree)), frozenset(imported)
