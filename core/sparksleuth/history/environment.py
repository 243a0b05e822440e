"""The environment variables of a fetch. A bad value is an `InvalidArgumentError`."""

from pathlib import Path

from sparksleuth.history.addresses import base_url_or_none
from sparksleuth.history.credentials import Basic, Bearer, Credentials
from sparksleuth.history.errors import InvalidArgumentError
from sparksleuth.model.variables import variable

_LARGEST_SETTING = 10**15
_LONGEST_TIMEOUT_MS = 24 * 3600 * 1000


def default_base_url() -> str | None:
    """As it is set, unchecked."""
    return variable("SHS_BASE_URL").strip() or None


def credentials_for(base_url: str) -> Credentials | None:
    """When the environment names a server, its credentials go to no other."""
    if (home := default_base_url()) and base_url_or_none(home) != base_url:
        return None
    token, user = variable("SHS_TOKEN").strip(), variable("SHS_USER").strip()
    password = variable("SHS_PASSWORD")
    if token and (user or password):
        raise InvalidArgumentError(
            "SPARKSLEUTH_SHS_TOKEN is set beside a user name or password.", "Unset one of the two."
        )
    if password and not user:
        raise InvalidArgumentError(
            "SPARKSLEUTH_SHS_PASSWORD is set without a user name.", "Set SPARKSLEUTH_SHS_USER too."
        )
    if token:
        return Bearer(token)
    return Basic(user, password) if user else None


def ca_file() -> Path | None:
    return Path(text) if (text := variable("SHS_CA_FILE").strip()) else None


def timeout_s() -> float:
    return min(_positive("SHS_TIMEOUT_MS", 30_000), _LONGEST_TIMEOUT_MS) / 1000


def max_archive_bytes() -> int:
    return _positive("MAX_ARCHIVE_BYTES", 1 << 30)


def _positive(name: str, default: int) -> int:
    text = variable(name).strip()
    try:
        number = float(text or default)
    except ValueError:
        number = 0
    if not number >= 1:
        raise InvalidArgumentError(
            f"SPARKSLEUTH_{name} is not a number of 1 or more.", "Correct it, or unset it."
        )
    return int(min(number, _LARGEST_SETTING))
