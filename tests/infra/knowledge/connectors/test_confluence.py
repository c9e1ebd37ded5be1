"""What users of other Confluence connectors keep reporting, on Cloud and on Data Center."""

import pytest
from aiohttp import web

from infra.knowledge.sources.connectors.service import RESTRICTED, RIGHTS_UNKNOWN
from infra.knowledge.types import Audience
from tests.support.website import open_website

STORAGE = """<h1>Limits</h1><table><tbody><tr><th>City</th><th>Limit</th>
<th>Meals</th><th>Taxi</th></tr><tr><td>Seoul</td><td>120</td>
<td><ac:emoticon ac:name="tick" ac:emoji-fallback=":check_mark:" /></td>
<td><ac:emoticon ac:name="blue-star" ac:emoji-fallback="❌" /></td></tr></tbody></table>
<p>From <time datetime="2030-03-01" />, see
<ac:link><ri:page ri:content-title="Trains" /></ac:link>.</p>
<ac:structured-macro ac:name="code"><ac:parameter ac:name="language">sh</ac:parameter>
<ac:plain-text-body><![CDATA[claim <city> && send]]></ac:plain-text-body></ac:structured-macro>
<ac:structured-macro ac:name="include"><ac:parameter ac:name=""><ac:link>
<ri:page ri:content-title="Layoffs" /></ac:link></ac:parameter></ac:structured-macro>
<ac:structured-macro ac:name="note"><ac:rich-text-body><p>Keep receipts.</p></ac:rich-text-body>
</ac:structured-macro>"""


@pytest.mark.parametrize("kind", ["cloud", "data center"])
async def test_a_space_with_tables_attachments_and_inherited_restrictions(connect, kind):
    wiki, source = await connect(kind)
    wiki.put("Hotels", STORAGE)
    wiki.attach("Hotels", "rates.txt", "Busan costs 90.")
    wiki.attach("Hotels", "film.mp4", "")
    wiki.attach("Hotels", "huge.pdf", "").details["size"] = 10**9
    board = wiki.put("Board", kind="folder" if kind == "cloud" else "page", text="Board home.")
    wiki.put("Layoffs", "Secret plan.", parent=wiki.put("Plans", "Secret list.", parent=board))
    wiki.attach("Layoffs", "names.txt", "Secret names.")
    wiki.put("Old rules", "Outdated.")
    vault = wiki.put("Vault", "Hidden rights.", details={"rights_hidden": True})
    wiki.put("In the vault", "Hidden too.", parent=vault)

    report = await (await source.add()).sync()

    text = await source.text()
    for part in (
        "| Seoul | 120 | ✓ | ❌ |",
        "From 2030-03-01, see Trains.",
        "claim <city> && send",
    ):
        assert part in text
    assert all(part in text for part in ("Keep receipts.", "Busan costs 90.", "Secret names."))
    assert not any(part in text for part in ("Hidden", "Layoffs", "sh\n"))
    assert {p["title"] for p in await source.passages() if "Seoul" in p["text"]} == {"Hotels"}
    reasons = sorted(file.reason for file in report.skipped)
    assert reasons == [*[RIGHTS_UNKNOWN] * 2, "larger than 50 MB", "unsupported type (.mp4)"]

    # No version changes, and the listing of attachments fails.
    wiki.restrict("Board")
    wiki.fail(400, lambda request: "type=attachment" in request.query.get("cql", ""))
    report = await source.sync()
    assert report.failure
    assert "Secret" not in await source.text()
    assert sum(file.reason == RESTRICTED for file in report.skipped) == 2 + (kind != "cloud")

    wiki.faults.clear()
    wiki.pages["Old rules"].status = "archived"
    wiki.put("Handbook", "Welcome again.")
    bad = wiki.put("Hotels", "Unreachable.")
    wiki.fail(500, lambda request: request.path.endswith(f"/{bad.id}"))
    report = await source.sync()
    assert (report.failure, report.changed, report.removed) == (None, ["Handbook"], ["Old rules"])
    assert "Seoul" in await source.text()

    # An endpoint that is retired is a failure, and no sign that its pages are gone.
    wiki.fail(410, lambda request: "search" in request.path or "spaces" in request.path)
    assert "HTTP 410" in (await source.sync()).failure
    assert "Seoul" in await source.text()

    wiki.faults.clear()
    wiki.space_status = "archived"
    assert ((await source.sync()).is_gone, await source.text()) == (True, "")


@pytest.mark.parametrize(
    ("kind", "path"),
    [
        ("data center", "pages/viewpage.action?pageId=101"),
        ("cloud", "spaces/HR/pages/101/Pay"),
        ("cloud", "x/ZQ"),
    ],
)
async def test_a_tree_given_to_a_channel_is_closed_in_its_space_too(connect, kind, path):
    wiki, source = await connect(kind)
    pay = wiki.put("Pay", "About pay.")
    wiki.put("Bands", "Engineers start at 90000.", parent=pay)
    await (await source.add()).sync()

    tree = f"confluence+{wiki.site}/{path}"
    report = await (await source.add(tree, audience=Audience(channels=("C1",)))).sync()

    assert report.added == ["Pay", "Bands"]
    assert await source.text() == "Welcome to the handbook."
    assert "90000" in await source.text("C1")
    by_title = await source.add(f"confluence+{wiki.site}/display/HR/Bands")
    assert (await by_title.sync()).added == ["Bands"]
    assert "90000" not in await source.text()


async def test_the_token_follows_no_redirect_and_no_address_to_another_host(connect):
    async def signed(request):
        seen.append((request.headers.get("Authorization"), request.raw_path))
        return web.Response(text="Busan costs 90.")

    wiki, source = await connect("cloud")
    file, seen = wiki.attach("Handbook", "rates.txt", ""), []
    async with open_website() as media:
        wiki.media_url, media.pages[f"/file/{file.id}"] = media.url, signed

        # From Slack, the other host is private and not allowed.
        await source.add(settings={"source_allow": wiki.url}, guarded=True)
        assert "private address" in (await source.sync()).skipped[0].reason
        assert not seen

        await (await source.add()).sync()
        assert "Busan" in await source.text()
        assert [authorization for authorization, _ in seen] == [None]

        report = await (await source.add(f"confluence+{media.url}/wiki/spaces/HR")).sync()
        assert ("VOUCH_CONFLUENCE_URL" in report.failure, len(media.requests)) == (True, 1)
