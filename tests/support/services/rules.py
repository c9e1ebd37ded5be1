"""Who may open a page, by each service's own rules.

This looks at a stand-in's pages and accounts directly. It shares no code with the connectors, nor
with the replies of the stand-ins, so that a test can compare the three.
"""

from datetime import UTC, datetime


def may_open_in_confluence(wiki, account, page, *, as_known=False):
    """With `as_known`, a group whose members are not told holds nobody."""

    def is_among(holders):
        return any(isinstance(each, str) or _is_in(account, each, as_known) for each in holders)

    if not account.is_active or not is_among(wiki.viewers):
        return False
    while page:
        if page.status != "current" or (page.readers and not is_among(page.readers)):
            return False
        page = page.parent
    return True


def may_open_in_drive(drive, account, page, *, as_known=False):
    """Without having been sent a link."""
    if "driveMembersOnly" in drive.restrictions and not _is_shared(account, drive.root, as_known):
        return False
    return _is_shared(account, page, as_known)


def _is_shared(account, page, as_known):
    only_organizers, shares = False, []
    while page:
        if page.status != "current":
            return False
        shares += [each for each in page.readers if each.role == "organizer" or not only_organizers]
        only_organizers |= page.restricted
        page = page.parent
    for share in shares:
        if share.by_link_only or (share.expires and share.expires < datetime.now(UTC)):
            continue
        if share.to == "anyone":
            return True
        if account.is_active and (
            share.to == account.email.partition("@")[2] or _is_in(account, share.to, as_known)
        ):
            return True
    return False


def _is_in(account, holder, as_known):
    if as_known and getattr(holder, "is_hidden", False):
        return False
    return holder is account or any(
        _is_in(account, member, as_known=False) for member in getattr(holder, "members", ())
    )
