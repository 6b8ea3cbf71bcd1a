"""Holds the messages on stdin against the schemas in the folder that the argument names."""

import functools
import json
import sys
from pathlib import Path

from jsonschema import Draft7Validator

FOLDER = Path(sys.argv[1])


@functools.cache
def validator(name: str, method: str | None = None) -> Draft7Validator:
    schema = json.loads(next(FOLDER.rglob(f"{name}.json")).read_text())
    if method:
        variants = schema["oneOf"]
        schema["oneOf"] = [it for it in variants if it["properties"]["method"]["enum"] == [method]]
        assert schema["oneOf"], f"the protocol has no {method}"
    return Draft7Validator(schema)


for message in json.load(sys.stdin):
    if "result" in message:
        name = message["to"].title().replace("/", "") + "Response"
        validator(name).validate(message["result"])
    elif "error" in message:
        validator("JSONRPCError").validate(message)
    else:
        kind = "ServerRequest" if "id" in message else "ServerNotification"
        validator(kind, message["method"]).validate(message)
