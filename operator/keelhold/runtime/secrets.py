"""Reading and making Secrets."""

import base64

from keelhold.api.base import Json
from keelhold.runtime.objects import dig


def value_of(secret: Json | None, key: str) -> str:
    """Bytes that are not UTF-8 survive the way back through `bytes_of`."""
    return base64.b64decode(dig(secret, "data", key, default="")).decode(errors="surrogateescape")


def bytes_of(value: str) -> bytes:
    return value.encode(errors="surrogateescape")


def secret_of(name: str, values: dict[str, str]) -> Json:
    data = {key: base64.b64encode(bytes_of(value)).decode() for key, value in values.items()}
    return {"metadata": {"name": name}, "type": "Opaque", "data": data}
