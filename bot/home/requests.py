"""The first tab: what waits for this person, and what they wait for."""

from bot.policy.grants import may_revoke
from bot.services import Services
from bot.slack.messages import permalink
from bot.turns.audience import may_show, readable_by
from bot.views import dispute, home
from bot.views.approvals import account
from bot.views.approvals import grant as grant_view
from bot.views.home import Item
from infra.approvals import grants, ledger
from infra.approvals.grants import Grant
from infra.approvals.ledger import Approval, Card
from infra.conversations import handoffs
from infra.conversations.handoffs import Handoff
from infra.conversations.people import connections, preferences
from infra.conversations.threads import Thread
from infra.knowledge import corrections
from infra.knowledge.store.references import MEMBERS
from infra.text.catalogue import tr


async def requests(services: Services, user: str) -> list[Item]:
    undecided = await ledger.undecided(services.db)
    queue = [
        item
        for each in await _theirs_to_decide(services, user, undecided)
        for item in home.to_decide(each, is_shown=await _is_shown(services, each.lead))
    ]
    own = [
        home.own_request(each, is_shown=await _is_shown(services, each.lead))
        for each in undecided
        if each.lead.asker == user
    ]
    items = [home.settings(await preferences.of(services.db, user))]
    if queue or await services.policy.is_approver(user, services.settings.approvers):
        items += home.group(tr("Waiting for your decision"), queue)
    handed_on = await _theirs_to_answer(services, user)
    waiting = [
        home.to_answer(each, is_shown=await _is_shown(services, each))
        for each in handed_on
        if not each.passage_id
    ]
    if waiting or await services.policy.is_expert(user):
        items += home.group(tr("Waiting for an expert"), waiting)
    if disputes := await _disputes(services, user, handed_on):
        items += home.group(tr("Disputed passages"), disputes)
    items += home.group(tr("Your open requests"), own)
    if granted := await _grants(services, user):
        items += home.group(tr("Tools allowed in a thread"), granted)
    if servers := await connections.of(services.db, user):
        items += home.group(tr("Your connected accounts"), map(account.on_home, servers))
    return items


async def _disputes(services: Services, user: str, handed_on: list[Handoff]) -> list[Item]:
    passages = await corrections.standings(services.db, [h.passage_id or 0 for h in handed_on])
    readable = await readable_by(services, user, passages.values()) if passages else set()
    return [
        [*dispute.to_settle(each, passages[each.passage_id]), home.DIVIDER]
        for each in handed_on
        if each.passage_id and each.passage_id in readable
    ]


async def _grants(services: Services, user: str) -> list[Item]:
    """Only its asker and its granters have seen a grant's arguments."""
    items = []
    for grant in await grants.live(services.db):
        if await may_revoke(services.policy, user, grant):
            thread = Thread.from_id(grant.thread_id)
            is_shown = user in (grant.asker, *grant.granters) and await _is_shown(services, grant)
            url = permalink(services.slack.base_url, thread, thread.ts)
            items.append(grant_view.on_home(grant, url, is_shown=is_shown))
    return items


async def _is_shown(services: Services, item: Approval | Handoff | Grant) -> bool:
    """As its card would be, if that were drawn now."""
    documents = item.request.documents if isinstance(item, Approval) else item.documents
    # A request from 0.1.0 does not say what it drew on.
    documents = [MEMBERS] if documents is None else documents
    thread = Thread.from_id(item.thread_id)
    return await may_show(services, services.db, thread, item.asker, documents, ask_slack=False)


async def _theirs_to_decide(services: Services, user: str, undecided: list[Card]) -> list[Card]:
    policy = services.policy
    # Many requests share one list of approvers, and Slack is asked once for each list.
    approves: dict[tuple[str, ...], bool] = {}
    queue = []
    for card in undecided:
        approval = card.lead
        if not approval.confirmed or (
            user == approval.asker and not services.settings.self_approval
        ):
            continue
        if user in approval.voters or approval.spec.signs_in:
            continue
        approvers = (*policy.approvers(approval.spec.name, approval.channel, approval.asker),)
        if approvers not in approves:
            approves[approvers] = await policy.is_approver(user, approvers)
        if approves[approvers]:
            queue.append(card)
    if not queue:
        return []
    # Copies mean that the asker agreed to show the action beyond the conversation.
    readable = await policy.readable(user, (c.lead.channel for c in queue if not c.lead.copies))
    return [card for card in queue if card.lead.copies or card.lead.channel in readable]


async def _theirs_to_answer(services: Services, user: str) -> list[Handoff]:
    policy = services.policy
    waiting = [h for h in await handoffs.waiting(services.db) if await policy.may_settle(user, h)]
    if not waiting:
        return []
    readable = await services.policy.readable(user, (each.channel for each in waiting))
    return [each for each in waiting if each.shared or each.channel in readable]
