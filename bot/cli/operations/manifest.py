"""vouch manifest"""

import json

import click
from yarl import URL

from bot.ops.manifest import EVENTS_PATH, app_manifest, creation_link


def manifest(public_url: str | None) -> None:
    """The manifest alone goes to standard output, so that it can be saved or piped."""
    app = app_manifest(None if public_url is None else _request_url(public_url))
    click.echo(json.dumps(app, indent=2))
    click.echo(f"\nOpen this link to create the app:\n{creation_link(app)}", err=True)


def _request_url(public_url: str) -> str:
    try:
        url = URL(public_url.strip())
    except ValueError:
        url = URL()
    if url.scheme != "https" or not url.host or " " in url.host or url.query or url.fragment:
        raise click.BadParameter(
            "Slack needs a public https address with no query, such as https://vouch.example.com.",
            param_hint="--url",
        )
    return str(url).rstrip("/").removesuffix(EVENTS_PATH) + EVENTS_PATH
