"""Seeds that depend on names alone, and so not on order, cores or restarts."""

import hashlib
import json


def derive_seed(*parts: int | str) -> int:
    digest = hashlib.sha256(json.dumps(parts).encode()).digest()
    return int.from_bytes(digest[:4], "big") >> 1
