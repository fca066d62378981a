"""NATS's decentralised logins: an operator signs accounts, and those sign the users of .creds files."""

import base64
import binascii
import json
import os
import subprocess
from pathlib import Path

PREFIXES = {"operator": 14 << 3, "account": 0, "user": 20 << 3, "seed": 18 << 3}
ED25519_IN_DER = bytes.fromhex("302e020100300506032b657004220420")
UNLIMITED = dict.fromkeys(["subs", "data", "payload"], -1)
JETSTREAM = dict.fromkeys(["disk_storage", "streams", "consumer"], -1)


def nkey(raw):
    return base64.b32encode(raw + binascii.crc_hqx(raw, 0).to_bytes(2, "little")).decode().rstrip("=")


def url_safe(raw):
    return base64.urlsafe_b64encode(raw).decode().rstrip("=")


class Key:
    def __init__(self, home, kind):
        secret, prefix = os.urandom(32), PREFIXES[kind]
        self.kind = kind
        self._path = Path(home) / f"{kind}-{os.urandom(4).hex()}.der"
        self._path.write_bytes(ED25519_IN_DER + secret)
        public = self._openssl("pkey -inform DER -pubout -outform DER -in", self._path)[-32:]
        self.public = nkey(bytes([prefix]) + public)
        self.seed = nkey(bytes([PREFIXES["seed"] | prefix >> 5, (prefix & 31) << 3]) + secret)

    @staticmethod
    def _openssl(words, *more):
        return subprocess.run(["openssl", *words.split(), *more], capture_output=True, check=True).stdout

    def vouch_for(self, key, **claims):
        body = {"iss": self.public, "sub": key.public, "nats": {"type": key.kind, "version": 2, **claims}}
        parts = [{"typ": "JWT", "alg": "ed25519-nkey"}, body]
        text = ".".join(url_safe(json.dumps(part).encode()) for part in parts)
        signed = self._path.with_suffix(".txt")
        signed.write_text(text)
        signature = self._openssl("pkeyutl -sign -rawin -keyform DER -inkey", self._path, "-in", signed)
        return f"{text}.{url_safe(signature)}"


class Operator:
    def __init__(self, home):
        self._home = Path(home)
        self._key = Key(home, "operator")
        self.account, self.system = Key(home, "account"), Key(home, "account")

    @property
    def logins(self):
        """For a server's configuration."""
        limits = UNLIMITED | {"conn": -1, "imports": -1, "exports": -1, "wildcards": True}
        return f"""
            operator: {self._key.vouch_for(self._key)}
            system_account: {self.system.public}
            resolver: MEMORY
            resolver_preload {{
              {self.account.public}: {self._key.vouch_for(self.account, limits=limits | JETSTREAM)}
              {self.system.public}: {self._key.vouch_for(self.system, limits=limits)}
            }}
        """

    def credentials_file(self, account):
        user = Key(self._home, "user")
        parts = {"NATS USER JWT": account.vouch_for(user, **UNLIMITED), "USER NKEY SEED": user.seed}
        path = self._home / f"{user.public}.creds"
        blocks = (f"-----BEGIN {name}-----\n{text}\n------END {name}------\n" for name, text in parts.items())
        path.write_text("\n".join(blocks))
        return path
