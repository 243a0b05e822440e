"""Lists and fetches logs in S3, Google Cloud Storage and HDFS, through fsspec."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from sparksleuth.fleet.errors import FleetError, reason_of
from sparksleuth.fleet.listing import ListedFile, ListedLog, is_hidden

if TYPE_CHECKING:
    from fsspec import AbstractFileSystem

_ADDRESS = re.compile(r"(?P<scheme>[A-Za-z][A-Za-z0-9+.-]+)://(?P<rest>.*)", re.DOTALL)
# Each is also the name of the extra that reads it.
_SCHEMES = {"s3": "s3", "s3a": "s3", "s3n": "s3", "gs": "gs", "gcs": "gs", "hdfs": "hdfs"}
# A secret key can hold a slash, and so can end what looks like the host.
_CREDENTIALS = re.compile(r"^[^/]*@|^[^/:]*:[^@]*@|\?")
_PORT = re.compile(r"^([^/:]*):\d+(?=/|$)")
_STATE_KEYS = ("ETag", "etag", "generation", "LastModified", "mtime")


def is_address(source: str) -> bool:
    return _ADDRESS.match(source) is not None


def checked_address(text: str) -> str:
    """In the one spelling that results hold. No message quotes it, as it may hold a secret."""
    match = _ADDRESS.match(text)
    assert match
    scheme = _SCHEMES.get(match["scheme"].lower())
    if scheme is None:
        raise FleetError(
            f"{match['scheme']}:// cannot be scanned; name a folder, or an address that starts "
            "with s3://, gs:// or hdfs://."
        )
    if _CREDENTIALS.search(_PORT.sub(r"\1", match["rest"]) if scheme == "hdfs" else match["rest"]):
        raise FleetError(
            "The address holds a user, a key or a query; leave that out, and give credentials in "
            "the environment, such as AWS_ACCESS_KEY_ID or HADOOP_USER_NAME."
        )
    if not match["rest"].strip("/"):
        raise FleetError(f"The address names no folder; write {scheme}://NAME/FOLDER.")
    return f"{scheme}://{match['rest'].rstrip('/')}"


def remote_files(root: str) -> Iterator[ListedFile]:
    with _naming_failures(f"{root} cannot be listed"):
        filesystem, top = _locate(root)
        # An object store lists all at once. HDFS has real folders, each with its own permissions.
        is_flat = not root.startswith("hdfs:")
        found = filesystem.find(top, detail=True).values() if is_flat else filesystem.ls(top, True)
    entries = list(found)
    if [entry["name"].lstrip("/") for entry in entries] == [top.strip("/")]:
        raise FleetError(f"{root} is a file; name the folder that holds it.")
    while entries:
        entry = entries.pop()
        name = entry["name"]
        path = PurePosixPath("/", name.lstrip("/")).relative_to(f"/{top.lstrip('/')}")
        if not path.name or any(map(is_hidden, path.parts)):
            continue
        # Consoles make an empty object whose name ends in a slash to stand for a folder.
        if entry["type"] == "file" and not name.endswith("/"):
            state = " ".join(str(entry[key]) for key in _STATE_KEYS if key in entry)
            yield ListedFile(path, entry["size"], state)
        elif not is_flat:
            try:
                with _naming_failures(f"{path.name} cannot be listed"):
                    entries += filesystem.ls(name, True)
            except FleetError as error:
                yield ListedFile(path, None, "", str(error))


@contextmanager
def local_copy(log: ListedLog) -> Iterator[Path]:
    """A zip is read out of order, and a stream that breaks would pass for a log cut short."""
    name = log.source.rpartition("/")[2]
    with TemporaryDirectory(prefix="sparksleuth-") as scratch:
        copy = Path(scratch, Path(name).name)
        with _naming_failures(f"{name} cannot be fetched"):
            filesystem, path = _locate(log.source)
            if log.is_folder:
                copy.mkdir()
                for file in log.files:
                    part = file.path.name
                    filesystem.get_file(f"{path}/{part}", str(copy / Path(part).name))
            else:
                filesystem.get_file(path, str(copy))
        yield copy


def _locate(address: str) -> tuple["AbstractFileSystem", str]:
    try:
        from fsspec.core import url_to_fs

        filesystem, path = url_to_fs(address)
    except ImportError as error:
        scheme = address.partition(":")[0]
        raise FleetError(
            f"Reading {scheme}:// needs more packages, which only an install with pip can have; "
            f"in Sparksleuth's source folder, run: pip install '.[{scheme}]'"
        ) from error
    filesystem.invalidate_cache()  # fsspec keeps listings for as long as the process lives.
    return filesystem, path


@contextmanager
def _naming_failures(what: str) -> Iterator[None]:
    try:
        yield
    except FleetError:
        raise
    except Exception as error:  # Each store's client has errors of its own.
        reason = reason_of(f"{type(error).__name__}: {error}")
        raise FleetError(f"{what} ({reason}); check the address and the credentials.") from error
