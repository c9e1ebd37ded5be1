"""`vouch serve` as a process. Each one takes seconds to start, so each shows several things."""

import signal
import subprocess
import sys

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from tests.support.bot import JAVA, LEAVE

PASSWORD = "correct-horse"
KEY = "key-of-no-known-shape"


@pytest.fixture
async def langsmith():
    async def take(request):
        server.paths.append(request.path)
        await request.read()
        return web.json_response({})

    async with RawTestServer(take) as server:
        server.paths = []
        yield server


async def test_sigterm_hands_a_turn_back_and_nothing_private_leaves_unasked(
    team, slack, model, vouch, db, langsmith
):
    variables = team.environment(
        openai_base_url=model.url,
        openai_api_key=KEY,
        database_url=f"{db.url}&password={PASSWORD}",
        log_level="debug",
    ) | {"LANGSMITH_ENDPOINT": str(langsmith.make_url("")), "LANGSMITH_API_KEY": "lsv2_test"}
    first = await vouch.start("serve", **variables)
    await slack.until(lambda: slack.connections, within=90)

    # A crash whose exception quotes the question and the secrets.
    await db.execute(
        f"""CREATE FUNCTION crash() RETURNS trigger LANGUAGE plpgsql AS
                $$ BEGIN RAISE '% {PASSWORD} {KEY}', NEW.text; END $$;
            CREATE TRIGGER crash BEFORE UPDATE OF calls ON inbox FOR EACH ROW
                WHEN (NEW.text LIKE '%leave%') EXECUTE FUNCTION crash()"""
    )
    crashing = await team.mention(LEAVE)
    await slack.until(lambda: first.logged("turn_ended"), within=90)
    await team.post_with(crashing, "Retry")
    [failed] = first.logged("turn_failed")
    assert failed["thread_id"] == crashing.thread_id
    assert failed["turn_id"] == await db.value("SELECT id FROM inbox")
    assert "RaiseException" in failed["exception"]

    model.hold()
    asked = len(model.calls)
    question = await team.mention(JAVA)
    await slack.until(lambda: len(model.calls) > asked)
    first.process.terminate()
    await slack.until(lambda: not slack.connections)
    first.process.terminate()
    assert await first.wait(within=30) == 0
    jobs = "SELECT status::text FROM procrastinate_jobs WHERE queue_name <> 'periodic'"
    assert await db.values(jobs) == ["todo"]
    assert langsmith.paths == []

    model.release()
    (vouch.folder / ".env").write_text(
        "LANGSMITH_TRACING=true\nVOUCH_WORKER=2\nSLACK_CLIENT_ID=1\nSLACK_CLIENT_SECRET=2\n"
    )
    second = await vouch.start("serve", **variables)
    await slack.until(lambda: second.logged("turn_ended"), within=90)
    await team.settle()
    [answer] = slack.replies(question)
    assert "limit of 100" in answer.content
    await slack.until(lambda: any(path.startswith("/runs") for path in langsmith.paths))
    await slack.member.command("/vouch help")
    await team.told(slack.member, "Mention me")
    second.process.send_signal(signal.SIGINT)
    assert await second.wait(within=30) == 0
    assert second.output.startswith("Warning: VOUCH_WORKER is not a setting. Did you mean")

    assert second.logged("turn_ended")[0]["thread_id"] == question.thread_id
    tokens = (slack.bot_token, slack.app_token, slack.signing_secret, slack.search_key)
    for private in (*tokens, PASSWORD, KEY, "annual leave", "column limit"):
        assert private not in first.output + second.output


def test_a_thread_that_never_ends_cannot_keep_the_process_alive(tmp_path):
    program = """if True:
        import asyncio, os, signal, threading
        from bot.cli import running

        def wait_on_a_silent_server():
            os.kill(os.getpid(), signal.SIGTERM)
            threading.Event().wait()

        running.STOP_SECONDS = 0.2
        running.run(lambda _: asyncio.to_thread(wait_on_a_silent_server), until_stopped=True)
    """
    assert subprocess.run([sys.executable, "-c", program], cwd=tmp_path, timeout=60).returncode == 0
