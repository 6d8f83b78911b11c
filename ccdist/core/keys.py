"""Keys: short names for everything that shapes a result."""

import json
from typing import Any

import numpy as np
import xxhash


def digest(*items: Any) -> str:
    """A 64-bit hash, in hex, of arrays, bytes and JSON values. It is the same on every machine."""
    state = xxhash.xxh3_64()
    for item in items:
        if isinstance(item, np.ndarray):
            state.update(f"{item.dtype.str}{item.shape}".encode())
            state.update(np.ascontiguousarray(item).reshape(-1).view(np.uint8).data)
        else:
            state.update(item if isinstance(item, bytes) else json.dumps(item).encode())
        state.update(b"\0")
    return state.hexdigest()
