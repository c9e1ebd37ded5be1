"""The first tab: what waits for this person, and what they wait for."""

from bot.services import Services
from bot.turns.audience import may_show
from bot.views import home
from bot.views.home import Item
from infra.approvals import ledger
from infra.approvals.ledger import Approval
from infra.conversations import handoffs
from infra.conversations.handoffs import Handoff
from infra.conversations.people import preferences
from infra.conversations.threads import Thread
from infra.knowledge.search.access import MEMBERS
from infra.text.catalogue import tr


async def requests(services: Services, user: str) -> list[Item]:
    undecided = await ledger.undecided(services.db)
    queue = [
        home.to_decide(each, is_shown=await _is_shown(services, each))
        for each in await _theirs_to_decide(services, user, undecided)
    ]
    own = [
        home.own_request(each, is_shown=await _is_shown(services, each))
        for each in undecided
        if each.asker == user
    ]
    items = [home.settings(await preferences.of(services.db, user))]
    if queue or await services.policy.is_approver(user, services.settings.approvers):
        items += home.group(tr("Waiting for your decision"), queue)
    if await services.policy.is_expert(user):
        waiting = [
            home.to_answer(each, is_shown=await _is_shown(services, each))
            for each in await _theirs_to_answer(services, user)
        ]
        items += home.group(tr("Waiting for an expert"), waiting)
    return items + home.group(tr("Your open requests"), own)


async def _is_shown(services: Services, item: Approval | Handoff) -> bool:
    """As its card would be, if that were drawn now."""
    documents = item.documents if isinstance(item, Handoff) else item.request.documents
    # A request from 0.1.0 does not say what it drew on.
    documents = [MEMBERS] if documents is None else documents
    thread = Thread.from_id(item.thread_id)
    return await may_show(services, services.db, thread, item.asker, documents, ask_slack=False)


async def _theirs_to_decide(
    services: Services, user: str, undecided: list[Approval]
) -> list[Approval]:
    policy = services.policy
    # Many requests share one list of approvers, and Slack is asked once for each list.
    approves: dict[tuple[str, ...], bool] = {}
    queue = []
    for approval in undecided:
        if not approval.confirmed or (
            user == approval.asker and not services.settings.self_approval
        ):
            continue
        if user in approval.voters:
            continue
        approvers = (*policy.approvers(approval.spec.name, approval.channel, approval.asker),)
        if approvers not in approves:
            approves[approvers] = await policy.is_approver(user, approvers)
        if approves[approvers]:
            queue.append(approval)
    if not queue:
        return []
    # Copies mean that the asker agreed to show the action beyond the conversation.
    readable = await policy.readable(user, (each.channel for each in queue if not each.copies))
    return [each for each in queue if each.copies or each.channel in readable]


async def _theirs_to_answer(services: Services, user: str) -> list[Handoff]:
    waiting = await handoffs.waiting(services.db)
    readable = await services.policy.readable(user, (each.channel for each in waiting))
    return [each for each in waiting if each.shared or each.channel in readable]
