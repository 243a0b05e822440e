"""Serves over standard input and output, or over HTTP on loopback."""

import socket

import anyio
import uvicorn
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from mcp.server.transport_security import TransportSecuritySettings
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

LOOPBACK = "127.0.0.1"
_SHUTDOWN_GRACE_S = 2


def serve_stdio(server: Server[None]) -> None:
    async def serve() -> None:
        async with stdio_server() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    anyio.run(serve)


def listen(port: int) -> socket.socket:
    """Port 0 takes a free one. Raises `OSError`."""
    return socket.create_server((LOOPBACK, port))


def serve_http(server: Server[None], listener: socket.socket) -> None:
    config = uvicorn.Config(
        http_app(server, listener.getsockname()[1]),
        log_level="warning",
        ws="none",
        timeout_graceful_shutdown=_SHUTDOWN_GRACE_S,
    )
    uvicorn.Server(config).run(sockets=[listener])


def http_app(server: Server[None], port: int) -> ASGIApp:
    """A web page can point a name of its own at loopback, so the name is checked too."""
    hosts = [f"{LOOPBACK}:{port}", f"localhost:{port}"]
    security = TransportSecuritySettings(
        allowed_hosts=hosts, allowed_origins=[f"http://{host}" for host in hosts]
    )
    app = server.streamable_http_app(stateless_http=True, transport_security=security)

    # The SDK's own check answers 421, and only on its route.
    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            named = Headers(scope=scope).getlist("host")
            if len(named) != 1 or named[0].lower() not in hosts:
                refusal = PlainTextResponse(f"Address this server as {hosts[0]}.", 403)
                await refusal(scope, receive, send)
                return
        await app(scope, receive, send)

    return guarded
