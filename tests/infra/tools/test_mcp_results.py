"""What becomes of an MCP result's structured content and files."""

import json
from base64 import b64encode

import pytest
from mcp import types

from infra.tools.mcp.results import STORED_LENGTH, output_of

ROOMS = {"rooms": [{"name": "Larch", "seats": 6}, {"name": "Rowan", "seats": 12}]}
ROTA = b"day,duty\nMonday,Blue team\nTuesday,Green team\n"


async def output(*content, **more):
    blocks = [{"type": "text", "text": each} if isinstance(each, str) else each for each in content]
    return await output_of(types.CallToolResult.model_validate({"content": blocks, **more}))


def blob(uri, kind, content):
    resource = {"uri": uri, "mimeType": kind, "blob": b64encode(content).decode()}
    return {"type": "resource", "resource": resource}


@pytest.mark.parametrize(
    "texts",
    [[], ["Found 2 rooms."], [json.dumps(ROOMS)], [*map(json.dumps, ROOMS["rooms"])]],
    ids=["alone", "beside a summary", "repeated", "repeated as a list"],
)
async def test_structured_content_is_given_once_and_kept_as_data(texts):
    given = await output(*texts, structuredContent=ROOMS)
    assert all(text in given.text for text in texts)
    assert (given.text.count("Larch"), given.text.count("Rowan"), given.data) == (1, 1, ROOMS)


async def test_files_are_read_as_attachments_are_and_keep_a_plain_name():
    given = await output(
        blob("demo://rota.csv", "text/csv", ROTA),
        blob("demo://logs/..%2F<b>", "application/pdf", b"damaged"),
    )
    assert "| Monday | Blue team |" in given.text
    assert "could not be read" in given.text
    assert given.files == {"rota.csv": ROTA, "result-2.pdf": b"damaged"}


async def test_a_result_too_long_to_store_is_whole_in_a_file():
    tickets = {"tickets": [{"id": number} for number in range(20_000)]}
    given = await output("Done.", structuredContent=tickets)
    [(name, content)] = given.files.items()
    assert (json.loads(content), given.data) == (tickets, {})
    assert name in given.text[:200]
    assert len(given.text) <= STORED_LENGTH
