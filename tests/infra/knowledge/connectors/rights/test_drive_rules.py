"""Drive's rules that a file's own list of shares does not show."""

import pytest

from tests.support.services.drive import DOMAIN, Share


@pytest.fixture
async def mirror(mirror_of):
    """Ann is of the staff, who are the shared drive's members."""
    mirror = await mirror_of("drive")
    mirror.ann = mirror.hire("ann")
    return mirror


def stranger(mirror, name, domain):
    """In Slack, and not of the staff."""
    mirror.hire(name, has_account=False)
    email = mirror.slack.people[f"U{name.upper()}"].email = f"{name}@{domain}"
    return mirror.service.add_account(email)


async def test_a_drive_for_its_members_overrides_the_shares_of_its_files(mirror):
    drive, bo = mirror.service, stranger(mirror, "bo", DOMAIN)
    drive.put("Pay", "It is 90000.", readers=[Share(bo), Share(DOMAIN)])
    await mirror.start()
    assert [await mirror.seen_by(who) for who in ("UANN", "UBO", None)] == [{"Pay"}] * 3

    drive.restrictions = ["driveMembersOnly"]
    await mirror.sync_rights()
    assert [await mirror.seen_by(who) for who in ("UANN", "UBO", None)] == [{"Pay"}, set(), set()]


@pytest.mark.parametrize("is_member", [True, False])
@pytest.mark.parametrize("reads_users", [True, False])
async def test_a_drive_for_the_company_shuts_out_other_accounts(mirror, is_member, reads_users):
    drive, bo = mirror.service, stranger(mirror, "bo", "agency.example")
    drive.settings["drive_user"] = f"reader@{DOMAIN}"
    drive.restrictions, drive.reads_users = ["domainUsersOnly"], reads_users
    if not is_member:
        drive.root.readers.pop()
    folder = drive.put("People", kind="folder", readers=[Share(drive.me, "writer"), Share(bo)])
    drive.location = f"https://drive.google.com/drive/folders/{folder.id}"
    drive.put("Pay", "It is 90000.", parent=folder)
    await mirror.start()
    assert (await mirror.seen_by("UANN"), await mirror.seen_by("UBO")) == ({"Pay"}, set())


async def test_a_limited_file_admits_nobody_by_an_inherited_share(mirror):
    drive = mirror.service
    drive.lists_cut_off = True
    drive.root.readers.append(Share(stranger(mirror, "bo", DOMAIN), "organizer"))
    drive.put("Pay", "It is 90000.")
    drive.restrict("Pay")
    await mirror.start()
    assert (await mirror.seen_by("UANN"), await mirror.seen_by("UBO")) == (set(), {"Pay"})


async def test_a_group_tells_who_is_suspended_though_users_cannot_be_read(mirror):
    mirror.hire("bo", is_active=False)
    mirror.service.reads_users = False
    mirror.service.put("Pay", "It is 90000.")
    await mirror.start()
    assert (await mirror.seen_by("UANN"), await mirror.seen_by("UBO")) == ({"Pay"}, set())


async def test_a_group_of_all_users_spans_the_companys_domains_and_their_aliases(mirror):
    drive = mirror.service
    drive.domains = DOMAIN, "second.example"
    drive.groups_of_all = [drive.staff]
    stranger(mirror, "bo", "second.example")
    cy = stranger(mirror, "cy", "alias.example")
    cy.email, cy.aliases = f"cy@{DOMAIN}", (cy.email,)
    drive.put("News", "For all.")
    await mirror.start()
    assert [await mirror.seen_by(who) for who in ("UBO", "UCY", None)] == [{"News"}] * 3


async def test_a_target_audience_is_counted_as_a_group_that_is_not_told(mirror):
    mirror.service.put("Pay", "It is 90000.")
    mirror.service.restrict("Pay", Share("0a1.audience.googledomains.com"))
    assert (await mirror.start()).unmatched.groups == 1
    assert await mirror.seen_by("UANN") == set()
