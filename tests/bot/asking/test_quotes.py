"""Quote mode on the real search: what it shows, what it admits, and the ways on."""

from bot.policy.roles import NOT_THE_ASKER
from graphs.text.phrases import Phrase
from infra.knowledge.saved_answers import save_answer
from infra.knowledge.types import EVERYONE
from infra.localslack.directory import EXPERT
from tests.support.bot import JAVA, LEAVE
from tests.support.phrases import words

SICK = "How many days of sick leave do I get?"
WAYS_ON = ["Search the web", "Ask an expert"]
FILES = {
    "lease.txt": b"Lease\n\nThe tenant pays 1,850 euros on the first of each month.",
    "plan.md": b"Team offsite plan\n\nWe meet at Harbour House in Lisbon, from 3 to 5 May.",
}


async def reply_to(team, text, *where, **options):
    question = await team.mention(text, *where, **options)
    await team.settle()
    return team.slack.replies(question)[-1]


def says(post, phrase, language="en", **values):
    return phrase.say(language, **values).strip("*").replace("`", "") in post.content


async def test_a_near_miss_says_what_it_lacks_and_either_way_on_makes_a_gap(team, slack):
    await team.start(experts=EXPERT)
    for way, shown in zip(WAYS_ON, ["Approve", "Answer"], strict=True):
        quote = await reply_to(team, SICK)
        assert "25 days" in quote.content
        assert says(quote, Phrase.LACKS, words="“sick”")
        assert quote.buttons[:2] == WAYS_ON

        await slack.colleague.click(quote, way)
        await team.told(slack.colleague, words(NOT_THE_ASKER))
        await slack.member.click(quote, way)
        assert SICK in (await team.post_with(quote, shown)).content
    outcomes = await team.db.values("SELECT outcome FROM inbox WHERE kind = 'question'")
    assert outcomes == ["unknown", "unknown"]
    assert slack.searches == []

    await team.start(tavily_api_key=None)
    assert not {*WAYS_ON} & {*(await reply_to(team, LEAVE)).buttons}


async def test_a_question_is_about_the_file_that_came_with_it(team, slack):
    (team.documents / "cars.md").write_text("# Rental cars\n\nRent a car for up to $60 a day.")
    await team.start()
    for question, name, fact in [
        ("How much is the rent?", "lease.txt", "1,850"),
        ("Where is the offsite?", "plan.md", "Lisbon"),
    ]:
        assert fact in (await reply_to(team, question, files={name: FILES[name]})).content

    await slack.member.say("Here is the plan", slack.member.dm, files={"plan.md": FILES["plan.md"]})
    await team.settle()
    assert "Lisbon" in (await reply_to(team, "Where do we meet?", slack.member.dm)).content

    unread = await reply_to(team, "What does this say?", files={"film.mp4": b"\0\1"})
    assert says(unread, Phrase.NOTHING_READ)
    assert "Approve" not in unread.buttons


async def test_a_saved_answer_settles_only_its_own_question(team):
    await team.start()
    author = {"author_id": EXPERT, "author_name": "Expert", "audience": EVERYONE}
    interns = "How much annual leave do interns get?"
    await save_answer(team.db, question=interns, answer="Ten days.", **author)

    same = await reply_to(team, "interns get how much annual leave")
    other = await reply_to(team, "How much annual leave do I get?")

    assert "Ten days" in same.content
    assert not says(same, Phrase.CLOSEST_ONE)
    assert "25 days" in other.content
    assert says(other, Phrase.CLOSEST) or says(other, Phrase.CLOSEST_ONE)
    assert "Ten days" not in other.content or interns in other.content


async def test_a_bare_mention_takes_up_the_question_and_says_so(team, slack):
    await team.start()
    question = await slack.colleague.say(JAVA)
    await slack.expert.say("Did you check the handbook?", question)

    quote = await reply_to(team, "", question)

    assert says(quote, Phrase.TAKEN_AS, question=JAVA)
    assert "limit of 100" in quote.content
    await slack.member.click(quote, "Change question")
    assert JAVA in str(slack.member.modal.blocks)


async def test_it_says_that_it_cannot_search_across_languages(team):
    (team.documents / "출장.md").unlink()
    await team.start()
    assert says(await reply_to(team, "육아휴직은 몇 주인가요?"), Phrase.OTHER_LANGUAGE, "ko")


async def test_code_is_run_from_a_colleagues_message_and_again_with_its_file(
    team, slack, sandboxed
):
    await team.start()
    code = await slack.colleague.say("```print(open('n.txt').read())```")
    question, card = await team.card("run this", code)
    await slack.approver.click(card, "Approve")
    await team.post_with(question, "FileNotFoundError")

    again, card = await team.card("here is the file, try again", code, files={"n.txt": b"4711"})
    await slack.approver.click(card, "Approve")
    await team.post_with(again, "4711")
