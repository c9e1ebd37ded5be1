"""Notion's tables, databases and unreliable search."""

from datetime import UTC, datetime

import pytest

from infra.knowledge.sources.connectors.notion.markdown import markdown_of
from tests.support.services.notion import rich

MARKDOWN = """## Limits {color="blue"}
<callout icon="💡" color="yellow_bg">
\tKeep <span color="red">receipts</span> from <mention-date start="2030-03-01"/>.
</callout>
First paragraph.
Second paragraph, with `<span>`.
<details>
<summary>Abroad</summary>
\tAsk first.
\t<table header-row="true">
\t\t<tr>
\t\t\t<td>City</td>
\t\t\t<td>Limit</td>
\t\t</tr>
\t\t<tr>
\t\t\t<td>Oslo</td>
\t\t\t<td color="red">180</td>
\t\t</tr>
\t</table>
</details>
- Trains
\t- Second class
```sh
claim <page url="x">
```
<synced_block_reference url="https://www.notion.so/elsewhere">
\tFrom the board's page.
</synced_block_reference>"""


async def test_a_tree_with_tables_a_database_and_pages_that_search_omits(connect):
    notion, source = await connect("notion")
    notion.most_rows = 3
    omitted = {"unsearchable": True}
    travel = notion.put("Travel", MARKDOWN, details=omitted)
    notion.put("The rest", "Past the cut.", kind="block", parent=travel)
    notion.put("Another tree", "Not ours.", parent=None)
    vendors = notion.put("Vendors", kind="database")
    for number in range(7):
        properties = {
            "Seats": {"type": "number", "number": number},
            "Tier": {"type": "multi_select", "multi_select": [{"name": "A"}, {"name": "B"}]},
            "Renewal": {"type": "date", "date": {"start": "2031-01-01", "end": None}},
            "Note": {"type": "rich_text", "rich_text": rich("Paid ") + rich("yearly")},
            "Cost": {"type": "formula", "formula": {"type": "number", "number": 5}},
        }
        notion.put(f"Vendor {number}", parent=vendors, details=omitted | {"properties": properties})

    report = await (await source.add()).sync()

    text = await source.text()
    assert (len(report.added), [file.name for file in report.warned]) == (9, ["Travel"])
    for part in (
        "Keep receipts from 2030-03-01.\n\nFirst paragraph.\n\nSecond paragraph, with `<span>`.",
        "Abroad\n\nAsk first.\n\n| City | Limit |\n| --- | --- |\n| Oslo | 180 |",
        'claim <page url="x">',
        "Second class",
        "Past the cut.",
        "- Seats: 6\n- Tier: A, B\n- Renewal: 2031-01-01\n- Note: Paid yearly\n- Cost: 5",
    ):
        assert part in text
    assert not any(part in text for part in ("board's", "Not ours", "color"))

    notion.fail(500, lambda request: request.path.endswith(travel.id))
    notion.pages["Vendor 0"].status = "archived"
    notion.pages["Vendor 1"].details["properties"]["Cost"]["formula"]["number"] = 8
    report = await source.sync()
    assert (report.removed, notion.bodies, len(report.skipped)) == (["Vendor 0"], ["Vendor 1"], 1)
    assert "Oslo" in await source.text()

    # Two edits within a minute leave the same time.
    notion.faults.clear()
    travel.details = {"edited": f"{datetime.now(UTC):%Y-%m-%dT%H:%M}:00.000Z"}
    await source.sync()
    travel.text = "Edited again."
    await source.sync()
    assert "Edited again." in await source.text()

    rows = await (await source.add(f"notion+https://app.notion.com/p/{vendors.id}?v=1")).sync()
    assert len(rows.added) == 6
    # This is how Notion refuses a version of its API that it has retired.
    notion.fail(400)
    assert "HTTP 400" in (await source.sync()).failure
    assert "Seats" in await source.text()
    notion.faults.clear()
    notion.restrict("Handbook")
    assert (await source.sync()).is_gone


@pytest.mark.parametrize(
    ("given", "text"),
    [
        (
            '<mention-date start="2031-05-06" startTime="16:30" timeZone="Europe/Lisbon"/>.',
            "2031-05-06 16:30 (Europe/Lisbon).",
        ),
        ('<mention-date end="2031-05-08" start="2031-05-06"/>', "2031-05-06 – 2031-05-08"),
        ('See <mention-page url="https://www.notion.so/a"/>.', "See https://www.notion.so/a."),
        ('See <mention-page url="https://www.notion.so/a">Visits</mention-page>.', "See Visits."),
        ('Ask <mention-user url="user://1"/>.', "Ask [not read: the name of a mentioned user]."),
        ("<tabs>\n\t<tab>\n\t\tSeoul\n\t</tab>\n</tabs>", "Seoul"),
        ('<unknown url="https://x" alt="form"/>', "[not read: form block]"),
        ('<pdf src="https://x">Rates</pdf>', "[not read: pdf block] Rates"),
        ('<synced_block_reference url="x"/>', "[not read: a copy of another page's block]"),
    ],
)
def test_a_page_says_what_it_says_or_marks_the_gap(given, text):
    assert markdown_of(given) == text


async def test_a_number_keeps_its_columns_unit(connect):
    notion, source = await connect("notion")
    values = {"percent": 0.07, "euro": 2500, "canadian_dollar": 9.5, "number_with_commas": 1e21}
    columns = {name: {"type": "number", "number": {"format": name}} for name in values}
    terms = notion.put("Terms", kind="database", details={"columns": columns})
    row = {name: {"type": "number", "number": value} for name, value in values.items()}
    row["Partner"] = {"type": "relation", "relation": [{"id": "1"}]}
    notion.put("Silver", parent=terms, details={"properties": row})

    await (await source.add()).sync()

    assert (
        "- percent: 7%\n- euro: 2500 euro\n- canadian_dollar: 9.5 canadian dollar\n"
        f"- number_with_commas: {10**21}\n- Partner: [not read: related pages]"
    ) in await source.text()
