"""Take tokens and passwords out of text that is about to be shown or logged."""

import os
import re
from collections.abc import Iterator
from urllib.parse import unquote

from pydantic import SecretStr

from infra.config.settings import Settings, tokens_in

# Keys that their issuers mark with a prefix.
TOKEN = r"xox[a-z]-[\w-]+|xapp-[\w-]+|\b(?:sk[-_]|tvly-|lsv2_|hf_|ntn_|glpat-|gh[a-z]_)[\w-]{8,}"
_CREDENTIALS = (
    TOKEN,
    r"(?<=ticket=)[\w-]+|(?<=response_url=')[^']+|(?<=hooks\.slack\.com/)[\w/-]+",
    # Our own advice spells an address with user:password.
    r"(?<=://)(?!user:password@)[^\s/]+(?=@)",
    # Postgres takes what follows an unescaped @ in a password for the host's name.
    r"(?<=host ['\"])[^\s'\"]+(?=@)",
)
_PASSWORD = re.compile(r"://[^:/]*:(.+)@|password\s*=\s*(?:'([^']+)'|([^\s&]+))")
# Anything shorter would blank out ordinary words.
_SHORTEST = 6


class Redactor:
    def __init__(self, settings: Settings) -> None:
        known = {secret for secret in _secrets(settings) if len(secret) >= _SHORTEST}
        longest_first = map(re.escape, sorted(known, key=len, reverse=True))
        self._secret = re.compile("|".join([*longest_first, *_CREDENTIALS]))

    def __call__(self, text: str) -> str:
        return self._secret.sub("[redacted]", text)


def _secrets(settings: Settings) -> Iterator[str]:
    yield os.environ.get("PGPASSWORD", "")
    yield from (token.rpartition(":")[2] for token in tokens_in(settings.source_tokens).values())
    for _, value in settings:
        if isinstance(value, SecretStr):
            yield value.get_secret_value()
            for match in _PASSWORD.finditer(value.get_secret_value()):
                password = next(filter(None, match.groups()))
                yield from (password, unquote(password), *password.split("/"))
