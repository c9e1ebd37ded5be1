"""Secrets in Postgres, encrypted under a key that is not there. It is the SDK's store too."""

import hashlib
import secrets

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from mcp.client.oauth import StoreKey
from pydantic import SecretStr

from infra.postgres.database import Queries, lock_key

_NONCE_BYTES = 12


class Vault:
    """What was stored under another key reads as absent, so its owner signs in again."""

    def __init__(self, db: Queries, key: SecretStr) -> None:
        self._db = db
        self._cipher = AESGCM(hashlib.sha256(key.get_secret_value().encode()).digest())

    async def get(self, key: StoreKey | str, /) -> str | None:
        return await self._read(self._db, _name(key))

    async def put(self, key: str, value: str | None, member: str, ttl: int | None = None) -> None:
        """None deletes. Erasing `member` deletes it too."""
        await self._write(self._db, _name(key), value, member, ttl)

    async def compare_and_set(
        self, key: StoreKey, expected: str | None, value: str | None, ttl: int | None, /
    ) -> bool:
        name = _name(key)
        async with self._db.transaction() as tx:
            # A row that does not exist yet cannot be locked.
            await tx.execute(f"SELECT pg_advisory_xact_lock({lock_key()})", [f"vault:{name}"])
            if await self._read(tx, name) != expected:
                return False
            await self._write(tx, name, value, key.context.user_id if key.context else "", ttl)
        return True

    async def _read(self, db: Queries, name: str) -> str | None:
        sealed = await db.value(
            "SELECT sealed FROM vault WHERE name = %s AND coalesce(expires_at > now(), true)",
            [name],
        )
        if sealed is None:
            return None
        try:
            nonce, text = sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:]
            return self._cipher.decrypt(nonce, text, name.encode()).decode()
        except InvalidTag:
            return None

    async def _write(
        self, db: Queries, name: str, value: str | None, member: str, ttl: int | None
    ) -> None:
        if value is None:
            await db.execute("DELETE FROM vault WHERE name = %s", [name])
            return
        # Bound to its name, a value cannot be moved into another person's row.
        nonce = secrets.token_bytes(_NONCE_BYTES)
        sealed = nonce + self._cipher.encrypt(nonce, value.encode(), name.encode())
        await db.execute(
            """INSERT INTO vault (name, member, sealed, expires_at)
               VALUES (%s, %s, %s, now() + make_interval(secs => %s))
               ON CONFLICT (name) DO UPDATE
                   SET sealed = excluded.sealed, expires_at = excluded.expires_at""",
            [name, member, sealed, ttl],
        )


def _name(key: StoreKey | str) -> str:
    """A key may itself be a secret, such as a link's ticket."""
    return hashlib.sha256(str(key).encode()).hexdigest()
