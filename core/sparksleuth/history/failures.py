"""Puts the failures of a request into words of our own."""

import ssl
from http import HTTPStatus

from sparksleuth.history.errors import Code, HistoryError

_COPY_INSTEAD = "Behind a bastion, copy the log and open it as a file."


def of_status(status: int, *, has_credentials: bool) -> HistoryError:
    cause = f"The server answered with HTTP {status}."
    next_step = "Try again, and if it goes on, look at the server's own log."
    if status == HTTPStatus.NOT_FOUND:
        return HistoryError(
            Code.NOT_FOUND,
            "The server does not know this application or attempt (HTTP 404).",
            "Check the id, the attempt and the base URL's path prefix. "
            "A new log can take a while to be listed, and an old one may have been cleaned up.",
        )
    if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN) and has_credentials:
        cause = f"The server refused the credentials (HTTP {status})."
        next_step = "Check that they are current, and that their user may view the application."
    elif status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
        cause = f"The server asks for credentials (HTTP {status}), and none were sent."
        next_step = (
            "Give a token, or a user name and password: in the window's form, or as "
            "SPARKSLEUTH_SHS_TOKEN, or SPARKSLEUTH_SHS_USER and SPARKSLEUTH_SHS_PASSWORD, "
            "with SPARKSLEUTH_SHS_BASE_URL naming this server."
        )
    elif HTTPStatus.MULTIPLE_CHOICES <= status < HTTPStatus.BAD_REQUEST:
        cause = f"The server answered with a redirect (HTTP {status}), which is never followed."
        next_step = (
            "Give the final address as the base URL. "
            "If it leads to a sign-in page, give credentials or download the log in a browser."
        )
    return HistoryError(Code.ACCESS_OR_UPSTREAM, cause, next_step)


def of_tls(error: ssl.SSLError) -> HistoryError:
    if isinstance(error, ssl.SSLCertVerificationError):
        return HistoryError(
            Code.ACCESS_OR_UPSTREAM,
            "The server's certificate is not trusted, has expired or names another host.",
            "Check the host name, and give your organization's CA file: in the window's form, "
            "or as SPARKSLEUTH_SHS_CA_FILE.",
        )
    return HistoryError(
        Code.ACCESS_OR_UPSTREAM,
        "No secure connection could be agreed with the server.",
        "Check whether this port speaks http:// or https://.",
    )


def no_connection() -> HistoryError:
    return HistoryError(
        Code.UNREACHABLE,
        "The server could not be reached.",
        f"Check the host and port, your VPN, and that the server is running. {_COPY_INSTEAD}",
    )


def no_answer() -> HistoryError:
    return HistoryError(
        Code.UNREACHABLE,
        "The server closed the connection without an HTTP answer.",
        "Check the port, and whether it speaks http:// or https://.",
    )


def cut_short() -> HistoryError:
    return HistoryError(
        Code.UNREACHABLE,
        "The connection broke before the whole answer had arrived.",
        "Try again. If it goes on, a proxy may be cutting long downloads: copy the log instead.",
    )


def stalled(timeout_s: float) -> HistoryError:
    return HistoryError(
        Code.UNREACHABLE,
        f"The server sent nothing for {timeout_s:g} s.",
        "Check the address and your VPN. For a slow server, raise SPARKSLEUTH_SHS_TIMEOUT_MS.",
    )


def unreadable_answer() -> HistoryError:
    return HistoryError(
        Code.ACCESS_OR_UPSTREAM,
        "The request could not be sent, or its answer could not be read.",
        "Check the base URL, and any proxy in front of the server.",
    )
