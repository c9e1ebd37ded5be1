"""Files in a thread: read, cited, kept within limits, or named as not read."""

import base64

from bot.turns.evidence.notice import TOO_LONG
from infra import limits
from infra.limits import MEGABYTE
from infra.localslack.directory import SHARED, WITH_GUEST
from infra.localslack.surfaces import forwarded
from tests.infra.readers.test_pdf import lines, pdf
from tests.support.bot import JAVA
from tests.support.model.profiles import DeepSeek
from tests.support.phrases import words

LEASE = pdf(lines("The tenant is Gullwing Ltd."), lines("The notice period is three months."))
PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg=="
)


async def test_a_file_is_cited_by_page_and_serves_its_own_thread_only(team, slack):
    await team.start()
    files = {"lease.pdf": LEASE, "film.mp4": b"\0\1", "cat.png": PNG}
    question = await team.mention("What is the notice period?", files=files)
    await team.settle()
    notice, answer = slack.replies(question)
    assert "film.mp4: unsupported type" in notice.content
    assert "cat.png: it is a picture, and no model" in notice.content
    assert "three months" in answer.content
    assert "Attachment · lease.pdf · Page 2" in answer.content
    # With no sandbox and no model, nothing could use their bytes.
    assert await team.db.value("SELECT count(*) FROM files") == 0

    later = await slack.member.say("Who is the tenant?", question)
    await team.settle()
    [answer] = slack.replies(later)
    assert "Gullwing Ltd" in answer.content
    await team.post_with(await slack.member.say(JAVA, question), "limit of 100")
    await team.card("Who is the tenant?")
    await slack.deliver(*slack.revise(question, files=[]))
    await team.card("Who is the tenant?", question)

    posted = await slack.colleague.say("Signed!", files={"lease.pdf": LEASE})
    await team.post_with(await team.mention("Who is the tenant?", posted), "Gullwing Ltd")
    forward = await team.mention("Who is the tenant?", attachments=[forwarded(posted)])
    await team.post_with(forward, "Gullwing Ltd")
    await slack.colleague.delete(posted)
    await team.card("Who is the tenant?", posted)


async def test_a_deleted_file_reaches_no_later_program(team, slack, model, sandboxed):
    await team.start(openai_base_url=model.url)
    root = await slack.member.say("Figures for the budget")
    files = {"pay.csv": b"name,pay\nDana,91000\n"}
    slip, card = await team.card("run this ```print(1)```", root, files=files)
    assert "pay.csv" in card.content
    await slack.member.click(card, "Withdraw")
    await team.settle()
    await slack.member.delete(slip)

    for request in ("run it again", "Calculate the total"):
        _, card = await team.card(request, root, slack.colleague)
        assert "pay.csv" not in card.content
        await slack.colleague.click(card, "Withdraw")
        await team.settle()
    assert "91000" not in str([call.text for call in model.calls])
    assert await team.db.values("SELECT name FROM files") == []
    assert "91000" not in str(await team.db.values("SELECT a::text FROM attachments a"))


async def test_pictures_and_the_best_pages_reach_a_model_that_takes_them(team, slack, model):
    await team.start(openai_base_url=model.url)
    filler = [
        f"Clause {number} is about nothing much, and says so at some length."
        for number in range(50)
    ]
    pages = [
        lines(*(f"{line} Leaf {'x' * page}." for line in filler), size=6) for page in range(12)
    ]
    files = {"long.pdf": pdf(*pages, lines("The notice period is three months.")), "cat.png": PNG}
    question = await team.mention("What is the notice period?", files=files)
    await team.post_with(question, words(TOO_LONG))
    assert "Page 13" in (await team.post_with(question, "three months")).content
    picture = f"data:image/png;base64,{base64.b64encode(PNG).decode()}"
    assert all(picture in str(model.of(kind)[-1].body) for kind in ("chat", "Check"))

    await team.start(openai_base_url=model.url, model="text-only")
    model.profile = DeepSeek()
    question = await team.mention(JAVA, files={"cat.png": PNG})
    await team.post_with(question, "cat.png: it is a picture, and the model takes none")
    await team.post_with(question, "limit of 100")
    assert "image_url" not in str(model.of("chat")[-1].body)


async def test_a_message_has_a_total_a_person_a_quota_and_outsiders_store_nothing(
    team, slack, monkeypatch
):
    monkeypatch.setattr(limits, "MESSAGE_ATTACHMENT_BYTES", MEGABYTE)
    await team.start(attachment_quota_mb=1)
    text = b"word " * 120_000
    question = await team.mention(JAVA, files={"a.txt": text, "b.txt": text})
    await team.post_with(question, "b.txt: I read at most 1 MB of a message's files")
    question = await team.mention(JAVA, files={"c.txt": text})
    await team.post_with(question, "c.txt: I keep at most 1 MB of files for you")
    await team.post_with(question, "limit of 100")

    for user, place in ((slack.outsider, {"to": SHARED}), (slack.guest, {"to": WITH_GUEST})):
        question = await team.mention(JAVA, by=user, files={"d.txt": b"Hello."}, **place)
        await team.post_with(question, "d.txt: I read no files for guests")
    assert await team.db.values("SELECT name FROM attachments WHERE size > 0") == ["a.txt"]
