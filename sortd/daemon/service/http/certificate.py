"""The certificate that keeps the password private once other computers can reach the line."""

import socket
import ssl
import subprocess
from pathlib import Path

import psutil

from sortd.daemon.service.http.guard import as_address, is_on_loopback, own_names
from sortd.model.errors import InputError
from sortd.settings.line import Line

CERTIFICATE_NAME = "certificate.pem"
KEY_NAME = "certificate.key"
VALID_DAYS = 3650


def tls_for(line: Line) -> ssl.SSLContext | None:
    given = line.http.certificate_file
    if given is None and is_on_loopback(line):
        return None
    certificate, key = (given, given) if given else own_certificate(line)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(certificate, key, password="")
    except OSError as error:
        remedy = "It must hold the certificate and its key, as PEM with no passphrase."
        raise InputError(
            f"cannot use the certificate: {error.strerror}",
            remedy if given else "Delete it, and sortd makes another.",
            str(certificate),
        ) from None
    return context


def own_certificate(line: Line) -> tuple[Path, Path]:
    """With its key. It is made once, for the names and addresses that the PC has then."""
    certificate, key = line.state / CERTIFICATE_NAME, line.state / KEY_NAME
    if certificate.exists() and key.exists():
        return certificate, key
    addresses = {
        found.address.partition("%")[0]
        for interface in psutil.net_if_addrs().values()
        for found in interface
        if found.family in (socket.AF_INET, socket.AF_INET6)
    }
    names = sorted(own_names(line.http.host) | addresses)
    alternatives = ",".join(f"{'IP' if as_address(name) else 'DNS'}:{name}" for name in names)
    command = ["openssl", "req", "-x509", "-nodes", "-days", str(VALID_DAYS), "-subj", "/CN=sortd"]
    command += ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1"]
    command += ["-addext", f"subjectAltName={alternatives}"]
    command += ["-keyout", str(key.absolute()), "-out", str(certificate.absolute())]
    try:
        line.state.mkdir(parents=True, exist_ok=True)
        subprocess.run(command, check=True, capture_output=True, stdin=subprocess.DEVNULL)
    except (OSError, subprocess.CalledProcessError) as error:
        certificate.unlink(missing_ok=True)
        said = error.strerror if isinstance(error, OSError) else error.stderr.decode()[-300:]
        raise InputError(
            f"cannot make a certificate with openssl: {said}",
            "Install openssl, or name a certificate of your own in `http.certificate_file`.",
            line.source.place("http", "host"),
        ) from None
    return certificate, key
