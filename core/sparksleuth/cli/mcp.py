"""`sparksleuth-mcp`: the analysis as tools for an assistant."""

import argparse
import os
import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from sparksleuth import __version__
from sparksleuth.history.addresses import checked_base_url
from sparksleuth.model.units import printable
from sparksleuth.model.variables import variable

if TYPE_CHECKING:
    from sparksleuth.mcp.call import Workspace

PROGRAM = "sparksleuth-mcp"
DEFAULT_PORT = 4173
_BAD_USAGE = 2


class _Options(argparse.Namespace):
    http: bool
    port: str | None
    thresholds: Path | None
    shs_base_url: str | None
    no_cache: bool


class _UsageError(Exception):
    pass


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog=PROGRAM,
        description="Serve Spark event log analysis to an assistant over the Model Context "
        "Protocol, on standard input and output unless --http is given.",
        allow_abbrev=False,
    )
    parser.add_argument(
        "--http", action="store_true", help="serve streamable HTTP at http://127.0.0.1:PORT/mcp"
    )
    parser.add_argument(
        "--port", help=f"for --http (default: $PORT, else {DEFAULT_PORT}; 0 takes a free one)"
    )
    parser.add_argument(
        "--thresholds",
        metavar="FILE",
        type=Path,
        help="JSON that overrides detector thresholds; not with --http",
    )
    parser.add_argument(
        "--shs-base-url", metavar="URL", help="the History Server for calls that name none"
    )
    parser.add_argument(
        "--no-cache", action="store_true", help="keep parsed runs in memory only, not on disk"
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    return parser


def _whole_number(name: str, text: str, least: int, most: int = 10**15) -> int:
    if not (re.fullmatch(r"[0-9]{1,16}", text.strip()) and least <= int(text) <= most):
        raise _UsageError(f"{name} must be a whole number from {least} to {most:,}.")
    return int(text)


def _port(options: _Options) -> int:
    if options.port is not None:
        return _whole_number("--port", options.port, 0, 65535)
    return _whole_number("PORT", os.environ.get("PORT") or str(DEFAULT_PORT), 0, 65535)


def _cache_setting(name: str, default: int) -> int:
    text = variable(name)
    return _whole_number(f"SPARKSLEUTH_{name}", text, 1) if text else default


def _overrides(path: Path | None) -> object:
    from sparksleuth.analysis.tuning import ThresholdsError, read_overrides, tuning_of

    if path is None:
        return None
    try:
        overrides = read_overrides(path)
        tuning_of(overrides)
    except ThresholdsError as error:
        raise _UsageError(f"cannot use the thresholds in {path}: {error}.") from None
    return overrides


def _workspace(options: _Options) -> "Workspace":
    from sparksleuth.mcp.call import Workspace
    from sparksleuth.mcp.runs import DEFAULT_IDLE_LIMIT_MS, DEFAULT_MOST_RUNS, RunCache
    from sparksleuth.store.disk import DiskStore

    try:
        base_url = None if options.shs_base_url is None else checked_base_url(options.shs_base_url)
    except ValueError as error:
        raise _UsageError(f"--shs-base-url: {error}") from None
    runs = RunCache(
        _cache_setting("MCP_CACHE_CAP", DEFAULT_MOST_RUNS),
        _cache_setting("MCP_CACHE_TTL_MS", DEFAULT_IDLE_LIMIT_MS),
        _overrides(options.thresholds),
    )
    lasting_stores = () if options.no_cache else (DiskStore.from_environment(),)
    return Workspace(runs, lasting_stores, base_url, use_spare_cores=True)


def _serve(options: _Options) -> None:
    if options.http and options.thresholds:
        raise _UsageError("--thresholds is for stdio; HTTP clients share the default thresholds.")
    if options.port is not None and not options.http:
        raise _UsageError("--port needs --http.")
    port = _port(options) if options.http else None
    workspace = _workspace(options)

    from sparksleuth.mcp.server import build_server
    from sparksleuth.mcp.transports import LOOPBACK, listen, serve_http, serve_stdio

    if port is None:
        serve_stdio(build_server(workspace))
        return
    try:
        listener = listen(port)
    except OSError as error:
        reason = os.strerror(error.errno or 0)
        raise _UsageError(f"cannot listen on port {port} ({reason}); try --port.") from None
    with listener:
        _say(f"serving http://{LOOPBACK}:{listener.getsockname()[1]}/mcp")
        serve_http(build_server(workspace), listener)


def _say(message: str) -> None:
    print(f"{PROGRAM}: {printable(message)}", file=sys.stderr, flush=True)


def main(arguments: Sequence[str] | None = None) -> int:
    # We do no linear algebra, so its threads would only slow the start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    options = _parser().parse_args(arguments, _Options())
    try:
        with suppress(KeyboardInterrupt):  # The usual way to stop a server.
            _serve(options)
    except _UsageError as error:
        _say(str(error))
        return _BAD_USAGE
    return 0
