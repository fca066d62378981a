"""Throwaway certificates, made by the openssl command."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

KEY_KINDS = {"ec": ["ec", "-pkeyopt", "ec_paramgen_curve:P-256"], "rsa": ["rsa:2048"]}


@dataclass
class Pair:
    certificate: Path
    key: Path

    @property
    def flags(self):
        return ["--tls-cert", self.certificate, "--tls-key", self.key]


def openssl(*arguments):
    subprocess.run(["openssl", *map(str, arguments)], check=True, capture_output=True)


def make_pair(directory, name="server", *, names="IP:127.0.0.1", issuer=None, kind="ec"):
    """Self-signed, unless `issuer` is another pair."""
    pair = Pair(directory / f"{name}.crt", directory / f"{name}.key")
    signing = ["-CA", issuer.certificate, "-CAkey", issuer.key] if issuer else []
    contents = ["-subj", f"/CN={name}", "-addext", f"subjectAltName={names}", "-days", 2]
    files = ["-out", pair.certificate, "-keyout", pair.key]
    openssl("req", "-x509", "-noenc", "-newkey", *KEY_KINDS[kind], *contents, *signing, *files)
    return pair
