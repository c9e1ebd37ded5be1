"""Random trees, groups and shares, held against each service's own rules.

For a longer run, set SEEDS to their number.
"""

import os
import random
from datetime import UTC, datetime, timedelta

import pytest

from infra.knowledge.types import Scope
from tests.support.services.base import Account
from tests.support.services.confluence import ANONYMOUS, LICENSED
from tests.support.services.drive import ANYONE, DOMAIN, Share
from tests.support.services.rules import may_open_in_confluence, may_open_in_drive

PEOPLE, GROUPS, PAGES, ROUNDS, CHANGES = 6, 4, 12, 4, 6
NOBODYS = Account("none", "none@elsewhere.example", is_active=False)


class Company:
    """In a tidy one, every member of Slack has an account that Vouch can match."""

    def __init__(self, mirror, dice, *, is_tidy):
        self.service, self.slack, self.dice = mirror.service, mirror.slack, dice
        self.is_tidy = is_tidy
        self.accounts = {f"UP{n}": mirror.hire(f"p{n}") for n in range(PEOPLE)}
        if not is_tidy:
            mirror.hire("unlicensed", has_account=False)
        self.groups = [self.service.add_group(f"team{n}@{DOMAIN}") for n in range(GROUPS)]
        for group in self.groups:
            self.regroup(group)
        self.pages = []
        for number in range(PAGES):
            page = self.service.put(f"Page {number}", f"Code word {number}.", kind=self.kind())
            self.pages.append(page)
            self.move(page)
            self.reshare(page)

    def some(self, things, most):
        return self.dice.sample([*things], self.dice.randint(0, min(most, len(things))))

    def regroup(self, group):
        earlier = self.groups[: self.groups.index(group)]
        group.members = self.some(self.accounts.values(), 3) + self.some(earlier, 1)
        group.is_hidden = self.dice.random() < 0.15

    def move(self, page):
        above = [each for each in self.pages[: self.pages.index(page)] if self.may_hold(each)]
        page.parent = self.dice.choice([self.service.root, *above])

    def change(self):
        dice, page = self.dice, self.dice.choice(self.pages)
        id, account = dice.choice([*self.accounts.items()])
        person = self.slack.people[id]
        match dice.choice(["share", "share", "move", "group", "top", "person"]):
            case "share":
                self.reshare(page)
            case "move":
                self.move(page)
            case "group":
                self.regroup(dice.choice(self.groups))
            case "top":
                self.reshare_top()
            case "person" if not self.is_tidy:
                flag = dice.choice([*self.account_flags, "deactivated", "is_restricted"])
                holder = account if flag in self.account_flags else person
                setattr(holder, flag, not getattr(holder, flag))

    def documents(self):
        return [page for page in self.service.pages.values() if page.kind != "folder"]

    def is_member(self, id):
        return not (self.slack.people[id].deactivated or self.slack.people[id].is_restricted)

    def open_to(self, account, *, as_known):
        if as_known and account.hides_email:
            return set()
        pages = [page for page in self.documents() if not as_known or self.is_known(page)]
        return {page.title for page in pages if self.may_open(account, page, as_known)}

    def open_to_a_newcomer(self):
        self.service.staff.members.append(newcomer := Account("new", f"new@{DOMAIN}"))
        titles = self.open_to(newcomer, as_known=True)
        self.service.staff.members.remove(newcomer)
        return titles


class Wiki(Company):
    account_flags = ("is_active", "hides_email")

    def __init__(self, mirror, dice, **options):
        super().__init__(mirror, dice, **options)
        self.service.exporters = [self.service.staff]
        for page in self.some([each for each in self.pages if each.kind == "page"], 3):
            self.service.attach(page.title, f"{page.title}.txt", "Attached.")

    def kind(self):
        has_folders = self.service.user_parameter == "accountId"
        return "folder" if has_folders and self.dice.random() < 0.2 else "page"

    def may_hold(self, page):
        return True

    def readers(self):
        return self.some([*self.accounts.values(), *self.groups, self.service.staff], 4)

    def reshare(self, page):
        # Now and then Vouch's own account is shut out.
        readers = self.readers() + [self.service.me] * (self.dice.random() < 0.9)
        page.readers = readers if self.dice.random() < 0.4 else []
        page.details = {"rights_hidden": True} if self.dice.random() < 0.05 else {}

    def reshare_top(self):
        wiki = self.service
        everyone = [[wiki.staff], self.readers()]
        if getattr(wiki, "has_roles", False):
            everyone.append([LICENSED])
        elif wiki.user_parameter == "key":
            everyone.append([ANONYMOUS])
        wiki.viewers = [wiki.me, *self.dice.choice(everyone)]

    def is_known(self, page):
        is_told = not any("rights_hidden" in each.details for each in [*page.ancestors, page])
        return is_told and may_open_in_confluence(self.service, self.service.me, page)

    def may_open(self, account, page, as_known):
        return may_open_in_confluence(self.service, account, page, as_known=as_known)


class Files(Company):
    account_flags = ("is_active",)

    def kind(self):
        return "folder" if self.dice.random() < 0.35 else "page"

    def may_hold(self, page):
        return page.kind == "folder"

    def shares(self):
        dice, shares = self.dice, []
        for to in self.some([*self.accounts.values(), *self.groups, DOMAIN, ANYONE], 3):
            if isinstance(to, str):
                shares.append(Share(to, by_link_only=dice.random() < 0.6))
            else:
                days = dice.choice([None, None, -1, 1])
                shares.append(Share(to, expires=days and datetime.now(UTC) + timedelta(days)))
        return shares

    def reshare(self, page):
        page.restricted = self.dice.random() < 0.3
        mine = [Share(self.service.me, "writer")] * (page.restricted and self.dice.random() < 0.9)
        page.readers = mine + (self.shares() if self.dice.random() < 0.6 else [])

    def reshare_top(self):
        drive = self.service
        drive.root.readers = [Share(drive.me, "writer"), *self.shares()]

    def move(self, page):
        super().move(page)
        self.service.put("Handbook", kind="folder")

    def is_known(self, page):
        """Vouch must get there folder by folder."""
        return all(self.may_open(self.service.me, each, False) for each in [*page.ancestors, page])

    def may_open(self, account, page, as_known):
        return may_open_in_drive(self.service, account, page, as_known=as_known)

    def open_to_a_newcomer(self):
        """Nothing in Drive says that newcomers join a group unasked."""
        return self.open_to(Account("new", f"new@{DOMAIN}"), as_known=True)


async def compare(mirror, company, indexed):
    """`indexed` are the titles whose text Vouch has had a chance to read."""
    by_all = {page.title for page in company.documents()}
    for id in (id for id in company.slack.people if id.startswith(("UP", "UUN"))):
        seen, account = await mirror.seen_by(id), company.accounts.get(id, NOBODYS)
        if not company.is_member(id):
            assert seen == set()
            continue
        truly = company.open_to(account, as_known=False)
        assert seen <= truly
        assert seen >= company.open_to(account, as_known=True) & indexed
        by_all &= truly
    in_channels, for_newcomers = await mirror.seen_by(None), company.open_to_a_newcomer()
    assert in_channels <= by_all
    assert in_channels <= for_newcomers
    assert in_channels >= for_newcomers & indexed or not company.is_tidy


@pytest.mark.parametrize("seed", range(int(os.environ.get("SEEDS", 1))))
@pytest.mark.parametrize(
    ("kind", "manner", "is_tidy"),
    [
        ("cloud", {}, False),
        ("cloud", {"has_roles": True}, True),
        ("data center", {}, False),
        ("data center", {"lists_emails": False}, True),
        ("drive", {}, False),
        ("drive", {"restrictions": ["driveMembersOnly"], "lists_cut_off": True}, False),
        ("drive", {"is_shared_drive": False}, True),
    ],
)
async def test_everyone_gets_what_they_may_open_and_no_more(mirror_of, kind, manner, is_tidy, seed):
    mirror = await mirror_of(kind)
    vars(mirror.service).update(manner, page_size=3)
    dice = random.Random(f"{kind} {manner} {seed}")
    company = (Files if kind == "drive" else Wiki)(mirror, dice, is_tidy=is_tidy)
    assert (await mirror.start()).failure is None
    indexed = {page.title for page in company.documents() if company.is_known(page)}
    await compare(mirror, company, indexed)

    mirror.service.bodies.clear()
    mirror.source.library.embedded()
    for _ in range(ROUNDS):
        for _ in range(CHANGES):
            company.change()
        await mirror.sync_rights()
        await compare(mirror, company, indexed)
    assert (mirror.service.bodies, mirror.source.library.embedded()) == ([], [])

    assert (await mirror.sync()).failure is None
    await compare(mirror, company, {page.title for page in company.documents()})
    for id in company.accounts:
        found = await mirror.source.knowledge.search(
            "code word", Scope(members=True, person=id), limit=20
        )
        words = {f"Page {p.text.split()[-1][:-1]}" for p in found.passages if "Code" in p.text}
        assert words == {title for title in await mirror.seen_by(id) if title[-1].isdigit()}
