"""Digests of content. Users' files hold all but ``stamp_of``, so what each gives must never change."""

import hashlib
import json
import marshal
from typing import Any


def sha256(data: str | bytes) -> str:
    return hashlib.sha256(data.encode(errors="replace") if isinstance(data, str) else data).hexdigest()


def digest(*parts: Any) -> str:
    """The SHA-256 of JSON values, whatever the order of their keys. The score cache is keyed by it."""
    value = parts[0] if len(parts) == 1 else parts
    return sha256(json.dumps(value, sort_keys=True, separators=(",", ":"), ensure_ascii=False))


def ascii_digest(value: object) -> str:
    """``digest`` with characters outside ASCII escaped, which is how a benchmark workspace records it."""
    return sha256(json.dumps(value, sort_keys=True, separators=(",", ":")))


def derive_id(*parts: object) -> str:
    """A stable id from a run's own content. Paths must not be among the parts."""
    return sha256("\x1f".join(map(str, parts)))[:24]


def stamp_of(value: Any) -> str:
    """A quick digest of a value of built-in types, for telling whether it has changed."""
    # Later versions of marshal write equal values in different ways, and repr is several times slower.
    return sha256(marshal.dumps(value, 2))
