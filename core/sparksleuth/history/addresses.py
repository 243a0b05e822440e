"""Each check gives the trimmed value, or raises `InvalidArgumentError`, a `ValueError`."""

import re
from urllib.parse import quote, urlsplit

from sparksleuth.history.errors import InvalidArgumentError

_APP_ID = re.compile(
    r"application_\d+_\d+|local-\d+|driver-\d+"
    r"|app-[A-Za-z0-9][A-Za-z0-9._-]*|spark-[A-Za-z0-9][A-Za-z0-9._~-]*",
    re.ASCII,
)
_ATTEMPT_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9._~-]*")
_HOST = re.compile(r"[\w-]{1,63}(?:\.[\w-]{1,63})*\.?|[0-9a-f.]*:[0-9a-f:.]+")
_BARE_PERCENT = re.compile(r"%(?![0-9A-Fa-f]{2})")
_EXAMPLE = "Write it like http://history.example.com:18080."


def checked_base_url(text: str) -> str:
    """Without a closing slash. The text is never quoted back, since it may hold a password."""
    text = text.strip()
    try:
        parts = urlsplit(text)
        has_port_zero = parts.port == 0
    except ValueError:
        raise InvalidArgumentError("The base URL has no valid host and port.", _EXAMPLE) from None
    if parts.scheme not in ("http", "https") or not parts.netloc:
        raise InvalidArgumentError("The base URL must start with http:// or https://.", _EXAMPLE)
    if "@" in parts.netloc:
        raise InvalidArgumentError(
            "The base URL holds a user name or password.", "Give credentials separately."
        )
    if "?" in text or "#" in text:
        raise InvalidArgumentError(
            "The base URL has a query or fragment.", "Remove the ? or # and all that follows."
        )
    if has_port_zero or not text.isprintable() or not _HOST.fullmatch(parts.hostname or ""):
        raise InvalidArgumentError("The base URL has no valid host and port.", _EXAMPLE)
    prefix = quote(_BARE_PERCENT.sub("%25", parts.path), safe="/%:@!$&'()*+,;=")
    return f"{parts.scheme}://{parts.netloc.lower()}{prefix.rstrip('/')}"


def base_url_or_none(text: str) -> str | None:
    try:
        return checked_base_url(text)
    except InvalidArgumentError:
        return None


def checked_app_id(text: str) -> str:
    if not _APP_ID.fullmatch(text := text.strip()):
        raise InvalidArgumentError(
            "The application id is not in a form that Spark gives.",
            "Use one like application_1700000000000_0001, app-…, spark-…, local-… or driver-….",
        )
    return text


def checked_attempt_id(text: str) -> str:
    if not is_attempt_id(text := text.strip()):
        raise InvalidArgumentError(
            "The attempt id is not valid.",
            "Start with a letter or digit, and use only those and . _ ~ -",
        )
    return text


def is_attempt_id(text: str) -> bool:
    return _ATTEMPT_ID.fullmatch(text) is not None
