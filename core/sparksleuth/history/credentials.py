"""What proves the user to a server. A secret is kept out of every `repr`."""

import base64
import re
from dataclasses import dataclass, field

from sparksleuth.history.errors import InvalidArgumentError


@dataclass(frozen=True)
class Basic:
    user: str
    password: str = field(repr=False)

    def __post_init__(self) -> None:
        if not self.user or ":" in self.user:
            raise InvalidArgumentError(
                "The user name is empty or holds a colon.", "Give the name and password apart."
            )

    def header(self) -> str:
        pair = f"{self.user}:{self.password}".encode(errors="surrogateescape")
        return f"Basic {base64.b64encode(pair).decode()}"


@dataclass(frozen=True)
class Bearer:
    token: str = field(repr=False)

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[!-~]+", self.token):
            raise InvalidArgumentError(
                "The token is empty, or holds a space or a character outside ASCII.",
                "Give the token alone, without the word Bearer.",
            )

    def header(self) -> str:
        return f"Bearer {self.token}"


Credentials = Basic | Bearer
