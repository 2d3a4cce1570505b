"""The API's JSON, in which bytes are a string where they are UTF-8 and hex otherwise."""

import os
from typing import Any

Json = dict[str, Any]
StrPath = str | os.PathLike[str]


def to_json(value: StrPath | bytes) -> str | Json:
    raw = os.fsencode(value)
    try:
        return raw.decode()
    except UnicodeDecodeError:
        return {"hex": raw.hex()}


def from_json(value: str | Json) -> bytes:
    return value.encode() if isinstance(value, str) else bytes.fromhex(value["hex"])
