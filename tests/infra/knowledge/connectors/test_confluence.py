"""What users of other Confluence connectors keep reporting, on Cloud and on Data Center."""

import re
from pathlib import Path

import pytest
from aiohttp import web

from infra import readers
from infra.config.settings import Settings
from infra.knowledge.sources.connectors import confluence
from infra.knowledge.sources.connectors.confluence.client import ScopeMissing
from infra.knowledge.sources.connectors.confluence.storage import html_of
from infra.knowledge.sources.connectors.service import RESTRICTED, RIGHTS_UNKNOWN
from infra.knowledge.types import Audience
from tests.support.services.website import open_website

MANUAL = Path(__file__).parents[4] / "docs" / "sources" / "confluence.md"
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
    [warned] = report.warned
    assert warned.reason.endswith("an included page")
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


def macro(name, body="", **parameters):
    given = "".join(
        f'<ac:parameter ac:name="{k}">{v}</ac:parameter>' for k, v in parameters.items()
    )
    body = body and f"<ac:rich-text-body>{body}</ac:rich-text-body>"
    return f'<ac:structured-macro ac:name="{name}">{given}{body}</ac:structured-macro>'


def decisions(*items):
    item = '<ac:adf-node type="decision-item"><ac:adf-content>{}</ac:adf-content></ac:adf-node>'
    node = f'<ac:adf-node type="decision-list">{"".join(map(item.format, items))}</ac:adf-node>'
    fallback = f"<ac:adf-fallback>{' '.join(items)}</ac:adf-fallback>"
    return f"<ac:adf-extension>{node}{fallback}</ac:adf-extension>"


HIDDEN = "[not read: text that the page does not show to every reader]"
TASK = "<ac:task><ac:task-status>{}</ac:task-status><ac:task-body>{}</ac:task-body></ac:task>"


@pytest.mark.parametrize(
    ("storage", "text"),
    [
        (decisions("The limit is 40", "2 managers sign"), "The limit is 40\n\n2 managers sign"),
        (f"<p>Wait for {macro('jira', server='Tracker', key='NET-412')}.</p>", "Wait for NET-412."),
        (macro("jira", jqlQuery="project = HR"), "[not read: the jira macro]"),
        (macro("excerpt-include", page="Layoffs"), "[not read: an included page]"),
        (macro("toc") + "<p>R&amp;D&nbsp;&euro;5 &lt; 6</p>", "R&D €5 < 6"),
        (macro("show-if", macro("note", "<p>Secret</p>") + "<p>Secret</p>", group="hr"), HIDDEN),
        (macro("hide-if", "<p>Secret</p>"), HIDDEN),
        (macro("for-some", "<p>Secret</p>", groups="hr"), HIDDEN),
        (macro("excerpt", "<p>Secret</p>", hidden="true"), HIDDEN),
        (macro("expand", "<p>40</p>") + macro("expand", "<p>2</p>"), "40\n\n2"),
        ('<p>Ask <ac:link><ri:user ri:account-id="a1"/></ac:link>.</p>', "Ask @Ann."),
        ('<ac:link><ri:user ri:userkey="a2"/></ac:link>', "[not read: a person's name]"),
        (
            f"<ac:task-list>{TASK.format('complete', 'Sign')}{TASK.format('incomplete', 'Pay')}"
            "</ac:task-list>",
            "- ☑ Sign\n- ☐ Pay",
        ),
    ],
)
def test_a_page_says_what_it_says_or_marks_the_gap(storage, text):
    document = readers.read("page.html", html_of(storage, {"a1": "Ann"}).encode())
    assert [section.text for section in document.sections] == [text]
    assert bool(document.warning) == ("[not read" in text)


async def test_a_token_with_the_manuals_scopes_reads_folders_and_names(connect):
    wiki, source = await connect("cloud")
    ann = wiki.add_account("ann@example.com")
    mention = f'<p>Ask <ac:link><ri:user ri:account-id="{ann.id}"/></ac:link>.</p>'
    wiki.put("Leave", mention, parent=wiki.put("Rules", kind="folder"), details={"author": ann})
    wiki.attach("Leave", "days.txt", "25 days.")
    setup = MANUAL.read_text().partition("## Rights")[0]
    wiki.scopes = {*re.findall(r"read:[\w.-]+:confluence", setup)}

    report = await (await source.add()).sync()

    assert (report.failure, report.skipped, len(report.added)) == (None, [], 3)
    assert "Ask @Ann." in await source.text()
    assert await confluence.check(Settings(**wiki.settings))

    wiki.scopes.remove("read:content.metadata:confluence")
    assert "lacks a scope" in (await source.sync()).failure
    with pytest.raises(ScopeMissing):
        await confluence.check(Settings(**wiki.settings))


@pytest.mark.parametrize("kind", ["cloud", "data center"])
async def test_a_page_that_vanishes_goes_although_attachments_cannot_be_listed(connect, kind):
    wiki, source = await connect(kind)
    wiki.put("Layoffs", "Secret plan.")
    wiki.attach("Layoffs", "names.txt", "Secret names.")
    await (await source.add()).sync()

    wiki.hide("Layoffs")
    wiki.fail(400, lambda request: "type=attachment" in request.query.get("cql", ""))

    assert (await source.sync()).failure
    assert await source.text() == "Welcome to the handbook."


async def test_a_struggling_search_loses_no_page(connect):
    wiki, source = await connect("data center")
    pages = wiki.put("Leave", "25 days."), wiki.attach("Leave", "more.txt", "And 3 more.")
    wiki.fail(504, lambda request: int(request.query.get("limit", 0)) > 100)
    assert len((await (await source.add()).sync()).added) == 3

    wiki.faults.clear()
    for each in pages:
        each.details["unsearchable"] = True
    report = await source.sync()
    assert (report.failure, report.removed, report.unchanged) == (None, [], 3)


async def test_empty_pages_without_end_do_not_hold_a_sync(connect, monkeypatch):
    def endless(pages, query):
        return [], {"cursor": int(query.get("cursor", 0)) + 1}

    wiki, source = await connect("cloud")
    monkeypatch.setattr(wiki, "search_page", endless)
    assert (await (await source.add()).sync()).added == ["Handbook"]
