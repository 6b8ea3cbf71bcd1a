"""Holds requests against the types in the providers' own SDKs, and prints what does not fit.

The argument names a file with a JSON list of [module, type, request]. The SDKs check nothing when
they send, and a validation library would pass unknown keys, so this walks the annotations itself.
"""

import collections.abc
import functools
import importlib
import json
import sys
import types
import typing


@functools.cache
def fields(kind: object) -> dict[str, tuple[object, bool]]:
    """The type of each key of a TypedDict, and whether it is required."""
    found = {}
    for name, hint in typing.get_type_hints(kind, include_extras=True).items():
        mark = typing.get_origin(hint)
        usual = name in vars(kind)["__required_keys__"] and mark is not typing.NotRequired
        # OpenRouter's SDK spells `format` as `format_`.
        found[name.removesuffix("_")] = (hint, usual or mark is typing.Required)
    return found


def misfits(value: object, kind: object, path: str) -> list[str]:
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    wrong = [f"{path}: {json.dumps(value)[:80]} is not {str(kind)[:80]}"]
    if kind in (object, typing.Any):
        return []
    if origin in (typing.Required, typing.NotRequired, typing.Annotated):
        return misfits(value, arguments[0], path)
    if getattr(origin, "__name__", "") == "Nullable":
        return [] if value is None else misfits(value, arguments[0], path)
    if hasattr(kind, "__value__"):
        return misfits(value, kind.__value__, path)
    if origin is typing.Literal:
        return [] if any(value == one and type(value) is type(one) for one in arguments) else wrong
    if origin in (typing.Union, types.UnionType):
        return min((misfits(value, one, path) for one in arguments), key=len)
    if hasattr(kind, "__required_keys__"):
        return misfits_in_record(value, kind, path) if isinstance(value, dict) else wrong
    if origin in (dict, collections.abc.Mapping):
        if not isinstance(value, dict):
            return wrong
        return [
            m for key, one in value.items() for m in misfits(one, arguments[1], f"{path}.{key}")
        ]
    if origin is not None and len(arguments) == 1:
        if not isinstance(value, list):
            return wrong
        return [
            m for n, one in enumerate(value) for m in misfits(one, arguments[0], f"{path}[{n}]")
        ]
    return [] if type(value) is kind or (kind is float and type(value) is int) else wrong


def misfits_in_record(value: dict[str, object], kind: object, path: str) -> list[str]:
    known = fields(kind)
    found = [f"{path}.{key} is unknown" for key in value if key not in known]
    for key, (hint, required) in known.items():
        if key in value:
            found += misfits(value[key], hint, f"{path}.{key}")
        elif required:
            found.append(f"{path}.{key} is missing")
    return found


with open(sys.argv[1], encoding="utf-8") as file:
    requests = json.load(file)
print(
    json.dumps(
        [
            misfits(request, getattr(importlib.import_module(module), name), module)
            for module, name, request in requests
        ]
    )
)
