"""Encrypt test rows with AES-GCM, under a key kept with the study or made from a passphrase."""

import hashlib
import hmac
import os
import unicodedata
from functools import cached_property
from typing import BinaryIO

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.kdf.scrypt import Scrypt

from protocol.errors import InputError, SealedError
from protocol.sealing._events import Create
from protocol.sealing._folder import Folder
from protocol.sealing._format import damaged, parse_versioned, versioned

KEY_FILE = "vault-key.json"

_SCRYPT = {"n": 2**17, "r": 8, "p": 1}
_CHUNK = 1 << 24  # one AES-GCM call takes at most 2 GiB
_NONCE, _TAG = 12, 16


class Vault:
    """The key of one study. It is `locked` when the study has a passphrase and none was given."""

    def __init__(self, folder: Folder, passphrase: str | None = None) -> None:
        if passphrase is not None and not (isinstance(passphrase, str) and passphrase):
            raise InputError("The passphrase must be a text that is not empty.")
        self._folder = folder
        self._passphrase = passphrase or os.environ.get("PROTOCOL_PASSPHRASE") or None
        if passphrase and not self.protected:
            raise InputError(
                f"The study in {folder.path} was sealed without a passphrase, and cannot get one "
                "now. Leave the passphrase out, or seal the data in a new folder."
            )

    @property
    def protected(self) -> bool:
        """Whether the study has a passphrase, or will have one once it is created."""
        folder = self._folder
        return folder.has_passphrase if folder.ledger.entries else self._passphrase is not None

    @property
    def locked(self) -> bool:
        return self.protected and self._passphrase is None

    def create(self) -> None:
        """Make the key, as the first entry of a new study."""
        if self._passphrase is None:
            content = {"key": AESGCM.generate_key(256).hex()}
        else:
            salt = os.urandom(16)
            self._key = self._derive(salt)
            content = {"salt": salt.hex(), "check": _check(self._key)}
        stored = self._folder.write(KEY_FILE, versioned(content).encode())
        self._folder.ledger.append(
            Create(passphrase=self.protected, by_syntax=True, private_files=stored)
        )

    def unlock(self) -> None:
        """Raise unless the key is at hand, or has yet to be made."""
        if self._folder.ledger.entries:
            _ = self._key

    def conceal(self, labels_digest: str) -> str:
        """Return a digest of labels that cannot be searched by guessing them."""
        if not self.protected:
            return labels_digest
        return hmac.new(self._labels_key, labels_digest.encode(), hashlib.sha256).hexdigest()

    def write(self, name: str, plain: memoryview | bytes) -> dict[str, str]:
        """Encrypt into a file of the study, and return its name with its digest."""
        cipher, view = AESGCM(self._key), memoryview(plain)
        starts = range(0, len(view), _CHUNK)

        def fill(stream: BinaryIO) -> None:
            stream.write(versioned({"cipher": "AES-256-GCM", "chunks": len(starts)}).encode())
            stream.write(b"\n")
            for index, start in enumerate(starts):
                nonce, place = os.urandom(_NONCE), _place(name, index, len(starts))
                stream.write(nonce + cipher.encrypt(nonce, view[start : start + _CHUNK], place))

        return self._folder.write(name, fill)

    def read(self, name: str) -> bytes:
        cipher, parts = AESGCM(self._key), []
        path = self._folder.checked(name)
        with path.open("rb") as stream:
            chunks = parse_versioned(stream.readline(), path)["chunks"]
            for index in range(chunks):
                nonce, sealed = stream.read(_NONCE), stream.read(_CHUNK + _TAG)
                try:
                    parts.append(cipher.decrypt(nonce, sealed, _place(name, index, chunks)))
                except InvalidTag:
                    raise damaged(path, "does not decrypt with the study's key") from None
        return b"".join(parts)

    @cached_property
    def _key(self) -> bytes:
        path = self._folder.checked(KEY_FILE)
        stored = parse_versioned(path.read_bytes(), path)
        if "key" in stored:
            return bytes.fromhex(stored["key"])
        key = self._derive(bytes.fromhex(stored["salt"]))
        if not hmac.compare_digest(_check(key), stored["check"]):
            raise SealedError(
                f"The passphrase for {self._folder.path} is wrong. Nothing was opened or used up; "
                "try again."
            )
        return key

    @cached_property
    def _labels_key(self) -> bytes:
        if not self._folder.is_record:  # which has nothing to try a passphrase on
            self.unlock()
        return self._derive(b"protocol labels")  # no random salt: one plan has one receipt

    def _derive(self, salt: bytes) -> bytes:
        if self._passphrase is None:
            raise SealedError(
                f"The test rows in {self._folder.path} are sealed with a passphrase. Give it with "
                "passphrase=, PROTOCOL_PASSPHRASE or --passphrase. Nothing was used up."
            )
        typed = unicodedata.normalize("NFKC", self._passphrase).encode(errors="surrogatepass")
        return Scrypt(salt, 32, _SCRYPT["n"], _SCRYPT["r"], _SCRYPT["p"]).derive(typed)


def _check(key: bytes) -> str:
    return hmac.new(key, b"check", hashlib.sha256).hexdigest()


def _place(name: str, index: int, chunks: int) -> bytes:
    """Tie a chunk to its file and position, so that none can be swapped or dropped."""
    return f"{name}:{index}/{chunks}".encode()
