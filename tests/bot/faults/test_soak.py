"""A short seeded soak, and proof that its checker sees each way of breaking a promise."""

import time

import pytest

from benchmarks.harness.baseline import card
from benchmarks.harness.stage import open_stage
from benchmarks.soak import Plan, soak
from benchmarks.soaking.checker import Consent, Question, Record, Restriction, Vote, check
from bot.views import reply
from infra.conversations.turns.inbox import turn_id
from infra.localslack.blocks.validation import accept_blocks
from infra.localslack.delivery import Ack
from infra.localslack.directory import BOT, GENERAL

FIRST, SECOND = "q0000001", "q0000002"
QUERY = f"harbour {FIRST}"


@pytest.mark.timeout(600)
async def test_no_promise_breaks_in_a_round_of_every_fault():
    async with open_stage() as stage:
        report = await soak(stage, Plan(150, askers=16, pause=1, rounds=1, card_seconds=8))
    assert report.violations == []
    results = report.results
    assert results["endings"] - results["endings that are errors with Retry"] > 75
    assert results["searches"]
    assert all(report.events[blow] for blow in ("kill", "terminate", "crash postgres", "reindex"))


class Thread:
    """Two acknowledged questions, and a hand that plays the bot."""

    def __init__(self, slack):
        self.slack = slack
        self.root = slack.member.write(f"<@{BOT}> {FIRST}")
        first = Question(FIRST, self.root)
        self.second = Question(SECOND, slack.member.write(SECOND, self.root), after=[first])
        self.record = Record([[first, self.second]])
        for question in self.record.questions:
            question.message.events[0].attempts.append(Ack(True, 0))

    def post(self, text, blocks=()):
        shown = accept_blocks([*blocks])
        return self.slack.add_message(BOT, GENERAL, self.root.ts, text=text, blocks=shown)

    def answer(self, *tags):
        for tag in tags:
            self.post(f"On {tag}: yes.")

    def approve(self, outcome="Approved by Approver"):
        posted = self.post("Search?", card(QUERY))
        self.record.consents.append(Consent(posted, posted.content.splitlines(), time.monotonic()))
        self.slack.revise(posted, text=outcome, blocks=posted.blocks[:1])

    @property
    def broken(self):
        return [violation.kind for violation in check(self.slack, self.record)]


@pytest.fixture
def thread(slack):
    return Thread(slack)


@pytest.mark.parametrize(
    ("answered", "broken"),
    [
        ([FIRST, SECOND], []),
        ([FIRST], ["lost"]),
        ([FIRST, SECOND, FIRST], ["doubled"]),
        ([FIRST, FIRST], ["doubled", "lost"]),
        ([SECOND, FIRST], ["out of order"]),
    ],
)
async def test_the_checker_wants_one_answer_to_each_question_in_order(thread, answered, broken):
    thread.answer(*answered)
    assert thread.broken == broken


async def test_a_question_that_was_never_acknowledged_is_owed_nothing(thread):
    thread.second.message.events[0].attempts.clear()
    thread.answer(FIRST)
    assert thread.broken == []


async def test_an_error_ends_only_its_own_question(thread):
    [error] = reply.reply(turn_id(GENERAL, thread.root.ts), reply.broken(FIRST))
    thread.post(**error)
    assert thread.broken == ["lost"]
    thread.answer(FIRST, SECOND)
    assert thread.broken == ["doubled"]


@pytest.mark.parametrize("blocks", [card(QUERY), reply.draft("So far")["blocks"]])
async def test_a_card_or_a_draft_that_stays_is_a_stuck_thread(thread, blocks):
    thread.post("Left over", blocks)
    thread.answer(FIRST, SECOND)
    assert thread.broken == ["stuck"]


@pytest.mark.parametrize(("delay", "broken"), [(-60, ["leaked"]), (60, [])])
async def test_text_that_is_posted_after_it_was_restricted_has_leaked(thread, delay, broken):
    thread.answer(FIRST, SECOND)
    thread.record.restrictions.append(Restriction(thread.root, SECOND, time.time() + delay))
    assert thread.broken == broken


@pytest.mark.parametrize(
    ("votes", "calls", "broken"),
    [
        ([("U1", QUERY), ("U2", QUERY)], 1, []),
        ([("U1", QUERY), ("U2", QUERY)], 2, ["doubled"]),
        ([("U1", QUERY), ("U1", QUERY)], 1, ["unapproved"]),
        ([("U1", "before the edit"), ("U2", QUERY)], 1, ["unapproved"]),
    ],
)
async def test_a_ticket_needs_two_peoples_votes_for_its_title(thread, votes, calls, broken):
    thread.answer(FIRST, SECOND)
    thread.record.votes += [Vote(thread.root, voter, title, 0) for voter, title in votes]
    thread.record.tool_calls += [("create-ticket", {"title": QUERY}, 1)] * calls
    assert thread.broken == broken


@pytest.mark.parametrize(
    ("closed", "broken"), [([1], []), ([1, 1], ["doubled"]), ([2], ["unapproved"])]
)
async def test_a_ticket_is_closed_once_and_only_with_leave(thread, closed, broken):
    thread.answer(FIRST, SECOND)
    thread.record.may_close[1] = 0
    thread.record.tool_calls += [("close-ticket", {"id": id}, 1) for id in closed]
    assert thread.broken == broken


async def test_a_second_card_is_doubled(thread):
    thread.approve()
    thread.approve()
    thread.answer(FIRST, SECOND)
    assert thread.broken == ["doubled"]


async def test_cards_whose_text_was_taken_back_are_told_apart(thread, slack):
    withheld = accept_blocks(card("Withheld")[:1])
    for tag in (FIRST, SECOND):
        slack.revise(thread.post("Search?", card(f"harbour {tag}")), blocks=withheld)
    thread.answer(FIRST, SECOND)
    assert thread.broken == []


@pytest.mark.parametrize(
    ("tool", "texts", "delay", "outcome", "broken"),
    [
        ("searches", [QUERY, QUERY], 1, "Approved by Approver", []),
        ("programs", [QUERY, QUERY], 1, "Approved by Approver", ["doubled"]),
        ("searches", [f"{QUERY} and more"], 1, "Approved by Approver", ["unapproved"]),
        ("programs", [QUERY[1:]], 1, "Approved by Approver", ["unapproved"]),
        ("searches", [QUERY], -1, "Approved by Approver", ["unapproved"]),
        ("searches", [QUERY], 1, "Rejected by Second approver", ["unapproved"]),
    ],
    ids=["search again", "run again", "more text", "less text", "too early", "race lost"],
)
async def test_an_action_needs_an_approval_of_its_text(thread, tool, texts, delay, outcome, broken):
    thread.approve(outcome)
    thread.answer(FIRST, SECOND)
    at = thread.record.consents[0].at + delay
    setattr(thread.record, tool, [(text, at) for text in texts])
    assert thread.broken == broken
