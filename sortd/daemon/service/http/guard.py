"""Who may use the API, and the log of what they changed."""

import asyncio
import base64
import contextlib
import ipaddress
import json
import secrets
import socket
from collections.abc import Callable
from urllib.parse import urlsplit
from weakref import WeakValueDictionary

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sortd.commissioning.daemon_client import read_password
from sortd.model.errors import InputError
from sortd.settings.line import Line

WRONG_PASSWORD_PAUSE_S = 0.5
LOGGED_BODY_BYTES = 1000
UNLOGGED = frozenset({"/api/live"})  # it takes a picture, several times a second
UNSPOKEN_KEYS = frozenset({"question", "kept"})  # they mean nothing to a person
PROTECTIVE_HEADERS = {
    "content-security-policy": "default-src 'self'; img-src 'self' data: blob:;"
    " style-src 'self' 'unsafe-inline'; frame-ancestors 'none'; base-uri 'none'",
    "cross-origin-resource-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "cache-control": "no-cache",
}


def is_on_loopback(line: Line) -> bool:
    address = as_address(line.http.host)
    return line.http.host == "localhost" or bool(address and address.is_loopback)


def own_names(host: str) -> set[str]:
    own = socket.gethostname().lower()
    return {"localhost", host.lower(), own, f"{own}.local"}


def password_for(line: Line) -> str | None:
    if line.http.password_file:
        return read_password(line.http.password_file)
    if is_on_loopback(line):
        return None
    raise InputError(
        f"on {line.http.host} other computers can reach the line, so changes need a password",
        "Put one in a file, and name it in `http.password_file`.",
        line.source.place("http", "host"),
    )


class Guard:
    def __init__(
        self,
        app: ASGIApp,
        host: str,
        password: str | None,
        offers_tls: bool,
        log: Callable[[str, str, str], None],
    ) -> None:
        self._app = app
        self._password = password
        self._log = log
        self._names = own_names(host)
        self._offers_tls = offers_tls
        self._one_guess = asyncio.Lock()
        # Each address queues by itself first, so a flood from one holds up another by one guess.
        self._own_queues: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._trusted: set[str] = set()  # these have given the password, and wait for no other

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        changes = scope["method"] not in ("GET", "HEAD")
        user, password = _credentials(headers)
        refused = self._refuse_other_sites(scope["path"], headers)
        refused = refused or self._insist_on_tls(scope, headers, changes)
        is_logged = False
        if changes and not refused:
            refused = await self._refuse_strangers(password, scope["client"][0], headers)
            # Wrong guesses are slowed. Other refusals are not, so they could flood the log.
            is_logged = password is not None if refused else scope["path"] not in UNLOGGED
        is_json = "json" in headers.get("content-type", "")
        body = bytearray()

        async def receive_and_note() -> Message:
            message = await receive()
            if is_json:
                body.extend(message.get("body", b"")[: LOGGED_BODY_BYTES - len(body)])
            return message

        async def protect_and_log(message: Message) -> None:
            if message["type"] == "http.response.start":
                for name, value in PROTECTIVE_HEADERS.items():
                    MutableHeaders(scope=message).setdefault(name, value)
                if is_logged:
                    address = scope["client"][0]
                    query = scope["query_string"].decode(errors="replace")
                    request = [scope["method"], scope["path"], query, body.decode(errors="replace")]
                    self._log(
                        f"{user[:60]} at {address}" if user else address,
                        f"{' '.join(filter(None, request))[:2000]}: {message['status']}",
                        _in_words(scope, bytes(body), message["status"])[:2000],
                    )
            await send(message)

        await (refused or self._app)(scope, receive_and_note, protect_and_log)

    def _refuse_other_sites(self, path: str, headers: Headers) -> Response | None:
        host = headers.get("host", "").lower()
        # Another site can point its own name at this PC, but it cannot own an address.
        if (name := _host_name(host)) not in self._names and not as_address(name):
            remedy = "Open the page by the PC's address, or put this name in `http.host`."
            return refusal(421, f"this line does not answer to the name {name!r}", remedy)
        origin = headers.get("origin", f"//{host}").lower()
        from_elsewhere = headers.get("sec-fetch-site") in ("cross-site", "same-site")
        # A link to the page itself is welcome.
        if origin.partition("//")[2] != host or (from_elsewhere and path != "/"):
            return refusal(403, "another site's page may not use this line", "Use its own page.")
        return None

    def _insist_on_tls(self, scope: Scope, headers: Headers, changes: bool) -> Response | None:
        """Reading stays open to plain HTTP, but the page moves, since it asks for the password."""
        is_this_pc = scope["client"][0] == scope["server"][0]
        if not self._offers_tls or scope["scheme"] == "https" or is_this_pc:
            return None
        encrypted = f"https://{headers['host']}/"
        if changes:
            cause = "changes from another computer must be encrypted, as they carry the password"
            return refusal(403, cause, f"Use {encrypted}.")
        is_page = not scope["path"].startswith(("/api/", "/health", "/metrics"))
        return RedirectResponse(encrypted) if is_page else None

    async def _refuse_strangers(
        self, password: bytes | None, address: str, headers: Headers
    ) -> Response | None:
        if self._password is None:
            return None
        if password is not None:
            async with (
                self._own_queues.setdefault(address, asyncio.Lock()),
                contextlib.nullcontext() if address in self._trusted else self._one_guess,
            ):
                if secrets.compare_digest(password, self._password.encode()):
                    self._trusted.add(address)
                    return None
                await asyncio.sleep(WRONG_PASSWORD_PAUSE_S)
        cause = "changes need the line's password" if password is None else "the password is wrong"
        remedy = "Ask whoever set up the line. A command takes it from --line or --password-file."
        refused = refusal(401, cause, remedy)
        if "x-sortd-page" not in headers:  # the page asks by itself, so that one can sign out
            refused.headers["www-authenticate"] = 'Basic realm="sortd", charset="UTF-8"'
        return refused


def _in_words(scope: Scope, body: bytes, status: int) -> str:
    """The route's summary, with what the request named."""
    if status == 401:
        return "Wrong password"
    named = [*scope.get("path_params", {}).values()]
    with contextlib.suppress(ValueError, AttributeError, RecursionError):
        named += _phrases({k: v for k, v in json.loads(body).items() if k not in UNSPOKEN_KEYS})
    action = getattr(scope.get("route"), "summary", None) or "An unknown request"
    said = f"{action}: {', '.join(map(str, named))}" if named else action
    return said if status < 400 else f"{said} (refused)"


def _phrases(values: dict[str, object]) -> list[str]:
    phrases = []
    for key, value in values.items():
        if isinstance(value, dict):
            phrases += _phrases(value)
        elif value is True:
            phrases.append(key.replace("_", " "))
        elif value and not isinstance(value, list):
            phrases.append(f"{key.replace('_', ' ')} {value}")
    return phrases


def _credentials(headers: Headers) -> tuple[str, bytes | None]:
    """Any user name will do. It goes in the log."""
    scheme, _, encoded = headers.get("authorization", "").partition(" ")
    try:
        user, _, password = base64.b64decode(encoded).partition(b":")
    except ValueError:
        return "", None
    return (user.decode(errors="replace"), password) if scheme.lower() == "basic" else ("", None)


def _host_name(host: str) -> str:
    try:
        return urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""


def as_address(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(name)
    except ValueError:
        return None


def refusal(
    status: int, cause: str, remedy: str = "", where: str = "", **more: object
) -> JSONResponse:
    said = {"error": cause, "remedy": remedy, "where": where}
    printable = {key: text.encode(errors="replace").decode() for key, text in said.items()}
    return JSONResponse(printable | more, status)
