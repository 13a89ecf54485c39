"""Stored keys, each under the host that it was entered for, so that no edit can send one elsewhere."""

from collections.abc import Mapping

from core.errors import AssayError
from core.llm.addresses import origin
from core.store.secrets import seal, unseal
from core.translations import msg


def keys_for(sealed: str | None, url: str) -> dict[str, str]:
    return dict(unseal(sealed).get(origin(url), {}))


def key_names(sealed: str | None, url: str) -> list[str]:
    """List a host's key names. A key that can't be decrypted counts as missing, so that it can be entered again."""
    return list(_readable(sealed).get(origin(url), {}))


def with_keys(sealed: str | None, url: str, keys: Mapping[str, str]) -> str | None:
    """Add keys for a URL's host, and return all the keys sealed. An empty value erases that key."""
    ring = _readable(sealed)
    merged = ring.get(origin(url), {}) | {name: key.strip() for name, key in keys.items()}
    ring[origin(url)] = {name: key for name, key in merged.items() if key}
    return seal({place: held for place, held in ring.items() if held})


def host_changed() -> AssayError:
    return AssayError("key_required", msg("The host has changed, so enter the key again."))


def _readable(sealed: str | None) -> dict[str, dict[str, str]]:
    try:
        return unseal(sealed)
    except AssayError:
        return {}
