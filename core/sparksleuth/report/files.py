"""Writes files whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO


@contextmanager
def replacing(path: Path, encoding: str = "utf-8") -> Iterator[TextIO]:
    """An existing file keeps its content until the new one is complete."""
    if path.exists() and not path.is_file():  # Such as /dev/stdout, which must not be replaced.
        with path.open("w", encoding=encoding, newline="") as device:
            yield device
        return
    target = path.resolve()
    draft = target.with_name(f".{target.name}.{os.getpid()}.tmp")
    try:
        with draft.open("w", encoding=encoding, newline="") as file:
            if target.exists():
                draft.chmod(target.stat().st_mode)
            yield file
        draft.replace(target)
    except OSError as error:
        error.filename = str(path)  # The user never named the draft.
        raise
    finally:
        with suppress(OSError):
            draft.unlink()
