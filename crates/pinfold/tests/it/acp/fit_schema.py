"""Holds the messages on stdin against the protocol's schema, which the argument names."""

import functools
import json
import sys
from pathlib import Path

from jsonschema import Draft202012Validator

SHAPES = json.loads(Path(sys.argv[1]).read_text())["$defs"]


@functools.cache
def validator(suffix: str, method: str | None = None) -> Draft202012Validator:
    (name,) = [
        name
        for name, shape in SHAPES.items()
        if (name.endswith(suffix) and shape.get("x-method") == method if method else name == suffix)
    ]
    return Draft202012Validator({"$ref": f"#/$defs/{name}", "$defs": SHAPES})


for message in json.load(sys.stdin):
    assert message["jsonrpc"] == "2.0"
    if "result" in message:
        validator("Response", message["to"]).validate(message["result"])
    elif "error" in message:
        validator("Error").validate(message["error"])
    else:
        suffix = "Request" if "id" in message else "Notification"
        validator(suffix, message["method"]).validate(message["params"])
