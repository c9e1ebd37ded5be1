"""A grant: the form that proposes one, and its terms on a card and on the Home tab."""

import json
from collections.abc import Mapping

from bot.views.actions import Button, Modal
from bot.views.approvals import arguments
from bot.views.kit.blocks import (
    Block,
    button,
    context,
    escape,
    link,
    mention,
    moment,
    place,
    section,
    visible,
)
from bot.views.kit.forms import View, asking_first, choice, field, modal
from infra.approvals.arguments import shown
from infra.approvals.grants import LONGEST_SECONDS, Grant, Terms
from infra.approvals.ledger import Approval, Card
from infra.approvals.schema import Schema, as_json
from infra.text.catalogue import tr, trn

_HOUR = 3_600
_DURATIONS = (_HOUR, 4 * _HOUR, 8 * _HOUR, LONGEST_SECONDS)
_PINNED, _FREE = "pinned", "free"
# A modal holds 100 blocks. Any further argument stays pinned.
_CHOICES = 80


def form(card: Card, ballot: str) -> View:
    """Everything is pinned until the approver says otherwise."""
    lead = card.lead
    given = json.loads(lead.action.text)
    durations = {str(seconds): _duration(seconds) for seconds in _DURATIONS}
    blocks = [
        section(
            tr(
                "Approve the request, and let {who} use {tool} in this thread without a card.",
                who=mention(lead.asker),
                tool=escape(lead.spec.name),
            )
        ),
        field("seconds", tr("For how long"), choice(durations, str(_HOUR))),
    ]
    for id, name in _arguments(lead).items():
        value = " ".join(visible(shown(given[name])).split()) if name in given else ""
        pinned = tr("Only {value}", value=value) if name in given else tr("Never set")
        options = choice({_PINNED: pinned, _FREE: tr("Any value")}, _PINNED, "radio_buttons")
        blocks.append(field(id, visible(name).strip() or '""', options))
    blocks.append(
        context(tr("Each call is shown in the thread. You can revoke this on my Home tab."))
    )
    if lead.quorum > 1:
        blocks.append(
            context(tr("A change clears the approvals so far, and yours is then the first."))
        )
    return modal(Modal.GRANT, tr("Allow in this thread"), ballot, blocks, tr("Approve and allow"))


def read(lead: Approval, values: Mapping[str, str]) -> Terms:
    free = [name for id, name in _arguments(lead).items() if values.get(id) == _FREE]
    given = json.loads(lead.action.text)
    pinned = {name: value for name, value in given.items() if name not in free}
    return Terms(seconds=int(values["seconds"]), free=free, pinned=pinned)


def proposed(lead: Approval) -> list[Block]:
    if not lead.grant_terms:
        return []
    sentence = tr(
        "*Approving also lets {who} use {tool} in this thread without a card, for {duration}:*",
        **_particulars(lead, lead.grant_terms),
    )
    strike = button(tr("Strike out"), Button.STRIKE_GRANT, lead.id)
    return [section(sentence, strike), *limits(lead.grant_terms)]


def given(lead: Approval) -> list[Block]:
    if not (lead.grant_terms and lead.is_approved):
        return []
    sentence = tr(
        "That also let {who} use {tool} in this thread without a card, for up to {duration}:",
        **_particulars(lead, lead.grant_terms),
    )
    return [section(sentence), *limits(lead.grant_terms)]


def on_home(grant: Grant, url: str, *, is_shown: bool) -> list[Block]:
    where = (
        place(grant.channel, private=True) if grant.private else link(url, tr("Open the thread"))
    )
    lines = (
        f"*{escape(grant.spec.name)}* · {where}",
        tr(
            "Allowed for {who} by {granters}, until {time}.",
            who=mention(grant.asker),
            granters=mention(*grant.granters),
            time=moment(grant.expires_at),
        ),
    )
    revoke = button(tr("Revoke"), Button.REVOKE, grant.id, "danger")
    revoke = asking_first(revoke, tr("Revoke this grant?"), grant.spec.name)
    return [section("\n".join(lines), revoke), *(limits(grant.terms) if is_shown else [])]


def limits(terms: Terms) -> list[Block]:
    pinned = arguments.listed(Schema({}), as_json(terms.pinned)) if terms.pinned else []
    if not terms.free:
        return [*pinned, context(tr("No argument may differ."))]
    names = escape(", ".join(map(visible, terms.free)), 2_000)
    return [*pinned, context(tr("Only these may differ, with any value: {names}", names=names))]


def _arguments(lead: Approval) -> dict[str, str]:
    """Their names, by the id of their inputs."""
    declared = Schema(lead.spec.parameters or {}).properties
    names = [*dict.fromkeys([*json.loads(lead.action.text), *declared])][:_CHOICES]
    return {f"argument-{index}": name for index, name in enumerate(names)}


def _particulars(lead: Approval, terms: Terms) -> dict[str, str]:
    duration = _duration(terms.seconds)
    return {"who": mention(lead.asker), "tool": escape(lead.spec.name), "duration": duration}


def _duration(seconds: int) -> str:
    return trn("{count} hour", "{count} hours", seconds // _HOUR)
