"""The daemon's HTTP API, as the commands use it."""

import socket
import ssl
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import quote, urlsplit

import httpx

from sortd.model.errors import InputError, SortdError

if TYPE_CHECKING:
    from sortd.settings.line import Line

DEFAULT_URL = "http://127.0.0.1:8750"
_LOOPBACK_FOR = {"0.0.0.0": "127.0.0.1", "::": "::1"}


class NoDaemonError(SortdError):
    """Nothing answers at the daemon's address."""


def read_password(path: Path) -> str:
    remedy = "It holds the password on one line, and only sortd's users should be able to read it."
    try:
        password = path.read_text(encoding="utf-8-sig").strip()
    except (OSError, UnicodeDecodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is not UTF-8 text"
        raise InputError(f"cannot read the password: {cause}", remedy, str(path)) from None
    if not password:
        raise InputError("the password file is empty", remedy, str(path))
    return password


class Client:
    def __init__(self, url: str = DEFAULT_URL, password_file: Path | None = None) -> None:
        self.url = url.rstrip("/")
        self._password_file = password_file

    @classmethod
    def for_line(cls, line: "Line", password_file: Path | None = None) -> Self:
        host = _LOOPBACK_FOR.get(line.http.host, line.http.host)
        address = f"[{host}]" if ":" in host else host
        return cls(f"http://{address}:{line.http.port}", password_file or line.http.password_file)

    def running(self) -> bool:
        try:
            self.status()
        except NoDaemonError:
            return False
        return True

    def status(self) -> dict[str, Any]:
        return dict(self.get("/api/status"))

    def snapshot(self) -> bytes:
        """What the camera sees now, as a PNG."""
        return self.request("GET", "/api/snapshot").content

    def capture(self, count: int) -> Iterator[bytes]:
        """The next pieces' pictures, as PNGs. It waits for as long as they take to come."""
        self.post("/api/captures", count=count)
        for index in range(count):
            while not (png := self.request("GET", f"/api/captures/{index}").content):
                pass  # the daemon waited some seconds, and no piece came
            yield png

    def fire(self, gate: str, nozzle: int | None = None) -> None:
        self.post(f"/api/gates/{quote(gate, safe='')}/fire", nozzle=nozzle)

    def get(self, path: str, **query: Any) -> Any:
        return self._json(self.request("GET", path, params=query))

    def post(self, path: str, **body: Any) -> Any:
        return self._json(self.request("POST", path, json=body))

    def request(self, method: str, path: str, **options: Any) -> httpx.Response:
        if method != "GET" and self._password_file:
            self._refuse_to_expose_password()
            options["auth"] = ("sortd", read_password(self._password_file))
        try:
            # A plant's proxy settings are not meant for the PC's own daemon.
            response = httpx.request(
                method,
                self.url + path,
                timeout=httpx.Timeout(60, connect=3),
                trust_env=False,
                # Loading certificates is slow.
                verify=self.url.startswith("https:") and ssl.create_default_context(),
                **options,
            )
        except (httpx.InvalidURL, httpx.UnsupportedProtocol):
            raise InputError(
                "this is not an address", f"Write it as {DEFAULT_URL}", self.url
            ) from None
        except httpx.TransportError as error:
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                remedy = "Copy its state/certificate.pem here, and name the copy in SSL_CERT_FILE."
                raise InputError(
                    "the line's certificate is not trusted", remedy, self.url
                ) from None
            remedy = "Start it with `sortd run LINE`, or name its line file with --line."
            raise NoDaemonError(f"the daemon does not answer ({error})", remedy, self.url) from None
        if response.is_error:
            problem = self._json(response)
            kind = InputError if response.status_code in (400, 404, 413) else SortdError
            cause = problem.get("error", response.reason_phrase)
            raise kind(cause, problem.get("remedy", ""), problem.get("where", ""))
        return response

    def _refuse_to_expose_password(self) -> None:
        if not self.url.startswith("http://"):
            return
        try:
            host = urlsplit(self.url).hostname or ""
            with socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET) as trial:
                trial.bind((host, 0))  # only this PC's own addresses can be bound
        except (OSError, ValueError):
            cause = "the password would travel to another computer unencrypted"
            raise InputError(cause, "Begin the address with https://.", self.url) from None

    def _json(self, response: httpx.Response) -> Any:
        try:
            return response.json()
        except ValueError:
            cause = f"the answer ({response.status_code}) is not one of sortd's"
            raise SortdError(
                cause, "Check that no other program has this port.", self.url
            ) from None
