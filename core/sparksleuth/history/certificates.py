"""A certificate authority of the user's own."""

import ssl
from pathlib import Path

from sparksleuth.history.errors import InvalidArgumentError


def trust(context: ssl.SSLContext, ca_file: Path) -> None:
    try:
        if ca_file.is_file():
            context.load_verify_locations(ca_file)
            return
    except (OSError, ValueError):
        pass
    raise InvalidArgumentError(
        "The CA file cannot be read, or holds no certificate.",
        "Give the path of a PEM file, which has a line with BEGIN CERTIFICATE.",
    )


def check_ca_file(ca_file: Path) -> None:
    trust(ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), ca_file)
