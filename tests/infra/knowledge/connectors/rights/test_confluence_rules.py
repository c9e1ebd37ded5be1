"""The ways in which sites and releases differ in telling who may view a space."""

import re
from pathlib import Path

import pytest

from tests.support.services.confluence import LICENSED

MANUAL = Path(__file__).parents[5] / "docs/sources/confluence.md"


async def test_a_class_of_users_may_be_named_among_the_permissions(mirror_of):
    mirror = await mirror_of("cloud")
    mirror.hire("ann")
    mirror.service.flattens_roles, mirror.service.viewers = True, [mirror.service.me, LICENSED]
    await mirror.start()
    assert await mirror.seen_by("UANN") == await mirror.seen_by(None) == {"Handbook"}


async def test_the_manuals_scopes_read_roles_and_a_missing_one_is_told(mirror_of):
    mirror = await mirror_of("cloud")
    wiki = mirror.service
    mirror.hire("ann")
    wiki.has_roles, wiki.scopes = (
        True,
        {*re.findall(r"read:[\w.-]+:confluence", MANUAL.read_text())},
    )
    await mirror.start()
    assert await mirror.seen_by("UANN") == {"Handbook"}

    wiki.scopes.remove("read:space.permission:confluence")
    assert "lacks a scope" in str((await mirror.sync()).failure)


@pytest.mark.parametrize("lists_emails", [True, False])
async def test_readers_whom_the_list_of_users_misses_are_found(mirror_of, lists_emails):
    mirror = await mirror_of("data center")
    wiki = mirror.service
    _, bo, _, di = wiki.unlisted = [
        mirror.hire(name, is_active=name in ("ann", "bo")) for name in ("ann", "bo", "cy", "di")
    ]
    wiki.staff.members = [each for each in wiki.staff.members if each not in (bo, di)]
    wiki.viewers += [bo, di]
    wiki.lists_emails = lists_emails
    await mirror.start()
    seen = [await mirror.seen_by(who) for who in ("UANN", "UBO", "UCY", "UDI")]
    assert seen == [{"Handbook"}, {"Handbook"}, set(), set()]
