"""Cards and forms of typed arguments: for the makers' own servers, and for awkward values."""

import json
import os
import shutil
import subprocess
import sys
from datetime import UTC, datetime
from importlib.util import find_spec
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.policy.toolbox import with_mcp_tools
from bot.views import modals
from bot.views.approvals import card
from bot.views.approvals.schema_form import Invalid, SchemaForm
from graphs.agent.offers import as_function
from infra.approvals.ledger import Approval, Card
from infra.approvals.schema import Schema
from infra.approvals.types import Action, Request, ToolSpec
from infra.config.settings import Settings
from infra.localslack.blocks.blockkit import Modal
from infra.localslack.blocks.validation import accept_blocks, accept_view
from infra.text import storable
from infra.text.catalogue import speaking
from tests.support.desk import over_http, write_config

FILESYSTEM = Path(sys.prefix, "node_modules", ".bin", "mcp-server-filesystem")
SAMPLES = {"string": "a <b> & c", "integer": 2, "number": 1.5, "boolean": True}


def typed(properties, **more):
    schema = {"type": "object", "properties": properties, **more}
    return ToolSpec(name="a.b", title="T", description="", terms="T.", parameters=schema)


def untouched(blocks):
    """What Slack submits for a form that is left alone. It trims, and a browser drops CRs."""
    elements = {block["block_id"]: block["element"] for block in blocks if "element" in block}
    return {
        id: each.get("initial_option", {}).get("value")
        or each.get("initial_value", "").replace("\r\n", "\n")
        for id, each in elements.items()
    }


def assert_shown_and_given_back(spec, arguments):
    text = spec.text_of(arguments)
    assert spec.problem_with(text) is None
    now = datetime.now(UTC)
    approval = Approval.model_construct(
        **dict.fromkeys(["private", "holds_messages", "decision", "note"]),
        id="1",
        card_id="1",
        thread_id="C1:1",
        asker="U1",
        confirmed=True,
        expires_at=now,
        warnings=[],
        approvers=["U2"],
        copies=[],
        spec=spec,
        request=Request(action=Action(tool=spec.name, text=text), reason="Asked."),
    )
    for message in card.in_thread(Card([approval]), []):
        accept_blocks(message["blocks"])
    accept_view(view := modals.edit(Card([approval]), "1"), Modal)
    assert SchemaForm(spec, text).read(untouched(view["blocks"])) == text


def sample(schema, part):
    part = schema.without_null(part)
    if part.get("type") == "object":
        return {name: sample(schema, own) for name, own in part["properties"].items()}
    if part.get("type") == "array":
        return [sample(schema, part["items"])]
    return part["enum"][-1] if "enum" in part else SAMPLES[part["type"]]


@pytest.fixture
def repository(tmp_path):
    if not (find_spec("mcp_server_git") and shutil.which("git") and FILESYSTEM.exists()):
        stop = pytest.fail if os.environ.get("REQUIRE_MCP_SERVERS") == "1" else pytest.skip
        stop("This needs the git and filesystem MCP servers, which .ci/run installs.")
    subprocess.run(["git", "init", "--quiet", tmp_path / "repository"], check=True)
    return (tmp_path / "repository").resolve()


async def test_every_tool_of_the_git_and_filesystem_servers_has_a_card_and_a_form(repository):
    from mcp_server_git.server import create_server

    async with over_http(create_server(repository)) as url:
        config = write_config(
            repository.parent,
            files={"command": str(FILESYSTEM), "args": [str(repository)]},
            git={
                "command": sys.executable,
                "args": ["-m", "mcp_server_git", "-r", str(repository)],
            },
            git_http={"url": url},
        )
        async with with_mcp_tools(Settings(mcp_config=config), []) as toolbox:
            tools = {tool.spec.name: tool for tool in toolbox}
            assert len(tools) == 14 + 12 + 12
            for tool in toolbox:
                schema = tool.spec.typed
                everything = sample(schema, schema.root)
                assert_shown_and_given_back(tool.spec, everything)
                assert_shown_and_given_back(tool.spec, {k: everything[k] for k in schema.required})
                assert tool.spec.needs_card

            async def run(name, **arguments):
                return await tools[name].run(tools[name].spec.text_of(arguments), {})

            note, here = str(repository / "메모.txt"), {"repo_path": str(repository)}
            await run("files.write_file", path=note, content="one\n")
            await run("files.edit_file", path=note, edits=[{"oldText": "one", "newText": "둘"}])
            await run("git.git_add", **here, files=["메모.txt"])
            assert "+둘" in (await run("git_http.git_diff_staged", **here)).text
            assert not (await run("files.read_text_file", path=f"{note}.absent")).ok


TEXT = st.text(st.sampled_from(' \t\r\n"\\<@&a1한\u200b\u2028'), max_size=12).map(storable)
VALUE = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(-9, 9) | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=5,
)
AWKWARD = typed(
    {
        "text": {"type": ["string", "null"]},
        "list": {"type": "array", "items": {"$ref": "#/$defs/word"}},
        "choice": {"anyOf": [{"enum": [0, False, "", "Not set"]}, {"type": "null"}]},
        "anything": True,
    },
    **{"$defs": {"word": {"type": "string"}, "unused": {}}},
)


@given(
    st.fixed_dictionaries(
        {},
        optional={
            "text": st.none() | TEXT | TEXT.map(lambda text: text * 250),
            "list": st.lists(TEXT, max_size=3),
            "choice": st.sampled_from([0, False, "", "Not set", None]),
            "anything": VALUE,
        },
    )
)
def test_an_unchanged_form_gives_back_the_same_arguments(arguments):
    assert_shown_and_given_back(AWKWARD, arguments)


@pytest.mark.parametrize(
    "spec",
    [typed({f"n{n}": {"type": "integer"} for n in range(120)}), typed({}, additionalProperties={})],
    ids=["too many", "not named"],
)
def test_arguments_that_fields_cannot_hold_are_edited_as_json(spec):
    assert_shown_and_given_back(spec, {"n1": 1})
    form = SchemaForm(spec, '{"n1": 1}')
    assert form.read({"arguments-0": '{"n2": 2}'}) == '{"n2": 2}'
    for typed_in in ("[1]", '{"n1": NaN}', '{"n1": 1e999}', "{"):
        with pytest.raises(Invalid):
            form.read({"arguments-0": typed_in})


def test_defaults_are_filled_in_at_any_depth_unless_the_schema_would_refuse_them():
    row = {"type": "object", "properties": {"force": {"type": "boolean", "default": True}}}
    spec = typed({"rows": {"items": row}, "name": {"type": "string", "default": None}})
    assert json.loads(spec.text_of({"rows": [{}]})) == {"rows": [{"force": True}]}


def submitted(properties, arguments, typed_in):
    """What the form of one argument sends, or says, when its field is changed."""
    spec = typed(properties)
    form = SchemaForm(spec, spec.text_of(arguments))
    try:
        return json.loads(form.read({"argument-0-0": typed_in}))
    except Invalid as invalid:
        return invalid.problems["argument-0-0"]


WORDS = {"type": "array", "items": {"type": "string"}}
ROWS = {
    "type": "array",
    "items": {
        "required": ["to"],
        "properties": {"to": {"format": "email"}, "urgent": {"type": "boolean", "default": True}},
        "additionalProperties": False,
    },
}


@pytest.mark.parametrize(
    ("own", "value", "sent"),
    [
        (WORDS | {"default": ["all-staff"]}, ["all-staff"], {"cc": []}),
        ({"type": "string", "format": "email", "default": "all@a.example"}, "b@c", {"cc": ""}),
        ({"type": ["integer", "null"], "default": 5}, 5, {"cc": None}),
        ({"type": ["string", "null"], "default": None}, "a", {"cc": None}),
        ({"type": "string", "default": None}, "a", {}),
        ({"type": "string"}, "a", {}),
    ],
)
def test_a_cleared_field_is_sent_empty(own, value, sent):
    assert submitted({"cc": own}, {"cc": value}, "") == sent


@pytest.mark.parametrize(
    ("own", "value", "typed_in", "said"),
    [
        ({"type": "integer", "default": 5}, 2, "", "would be 5"),
        (ROWS, [], '[{"to": "a@b"}]', "item 1, “urgent”: Left out, this would be true"),
        (ROWS, [], '[{"to": "a@b"}, {}]', "item 2: This lacks to"),
        (ROWS, [], '[{"to": "a@b", "cc": 1}]', "item 1, “cc”: There is no such"),
        (ROWS, [], '[{"to": "a@b", "urgent": 1}]', "Write true or false"),
        ({"type": "string", "format": "email"}, "a@b", "not an email", "an email address"),
        ({"type": "string", "format": "date"}, "2027-01-01", "31/02/2027", "a real date"),
        ({"type": "string", "format": "date"}, "2027-01-01", "2027-02-31", "a real date"),
        ({"type": "string", "pattern": r"^[\p{L} ]+$"}, "긴급", "긴급!", "does not match"),
        ({"type": "integer", "minimum": 0, "exclusiveMinimum": True}, 5, "0", "more than 0"),
        ({"not": {"const": 1}}, 2, "1", "none of the forms"),
    ],
)
def test_a_form_says_what_is_wrong_and_where(own, value, typed_in, said):
    typed({"a": own}).typed.check()
    assert_shown_and_given_back(typed({"a": own}), {"a": value})
    english = submitted({"a": own}, {"a": value}, typed_in)
    assert said in english
    with speaking("ko"):
        assert said not in submitted({"a": own}, {"a": value}, typed_in)


def test_a_short_text_can_take_a_second_line():
    [block] = SchemaForm(typed({"a": {"type": "string"}}), '{"a": "b"}').blocks()
    assert block["element"]["multiline"]


def test_a_model_is_offered_a_schema_that_its_server_takes():
    branches = [{"properties": {"pair": {"type": "array"}, "more": {"type": "object"}}}]
    spec = typed(**AWKWARD.parameters | {"oneOf": branches})
    offered = as_function(spec)["function"]["parameters"]
    assert ("oneOf" in offered, [*offered["$defs"]]) == (False, ["word"])
    assert (
        offered["properties"]["pair"]["items"] == offered["properties"]["more"]["properties"] == {}
    )


@pytest.mark.parametrize(
    "schema", [{"$ref": "#"}, {"$ref": "#/nowhere"}, {"type": "list"}, {"properties": []}]
)
def test_a_schema_that_cannot_check_arguments_is_refused(schema):
    with pytest.raises(ValueError, match="its schema"):
        Schema(schema).check()
