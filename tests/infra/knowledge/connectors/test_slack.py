"""What of a channel's threads is indexed, and under whose name."""

from infra.localslack.directory import BOT, ENGINEERING, GENERAL, PRIVATE, SHARED, WORKFLOW
from infra.localslack.surfaces import forwarded, pasted


async def threads(source, location=None):
    await (await source.add(location)).sync()
    return {passage["text"] for passage in await source.passages()}


async def test_a_thread_is_indexed_whole_whatever_its_punctuation(connect):
    channel, source = await connect("slack")
    slack, member, expert = channel.slack, channel.slack.member, channel.slack.expert
    rotation = member.write("How often does it rotate?", ENGINEERING)
    expert.write("Every 90 days.", rotation)
    slack.colleague.write("Every 30 now. Can someone fix the wiki?", rotation, through_app=True)
    vpn = member.write("Why is the VPN down?", ENGINEERING)
    member.write("Solved: use port 443.", vpn)
    member.write("Who knew that the lift is out of order?", ENGINEERING)
    gym = slack.add_message(WORKFLOW, ENGINEERING, text="Can contractors use the gym?")
    expert.write("No.", gym)
    slack.add_message(WORKFLOW, ENGINEERING, text="The build failed.")
    asked = member.write(f"<@{BOT}> What do we pay?", ENGINEERING)
    slack.add_message(BOT, ENGINEERING, asked.ts, text="90000.")

    assert await threads(source) == {
        "Member: How often does it rotate?\n\nExpert: Every 90 days.\n\n"
        "Colleague: Every 30 now. Can someone fix the wiki?",
        "Member: Why is the VPN down?\n\nMember: Solved: use port 443.",
        "Member: Who knew that the lift is out of order?\n\n(No replies.)",
        "Workflow (an app): Can contractors use the gym?\n\nExpert: No.",
    }

    expert.write("That is last year's.", asked)
    assert "[not read: Vouch's reply]\n\nExpert: That is last" in "".join(await threads(source))


async def test_forwards_and_tables_are_read_unless_they_come_from_a_private_place(connect):
    channel, source = await connect("slack")
    slack = channel.slack
    rule = forwarded(slack.admin.write("Taxis are paid up to 45 euros.", GENERAL))
    secret = forwarded(slack.colleague.write("The offsite is in Lisbon.", PRIVATE))
    table = pasted([["City", "Limit"], ["Oslo", "180"]])
    root = slack.member.write("What is the limit?", ENGINEERING)
    slack.expert.write("", root, attachments=[rule, secret, table], files={"rates.pdf": b"x"})

    [text] = await threads(source)

    assert text.split("\n\n")[2:] == [
        "| City | Limit |\n| --- | --- |\n| Oslo | 180 |",
        "[not read: the file rates.pdf]",
        "Forwarded from Admin: Taxis are paid up to 45 euros.",
        "[not read: a forwarded message]",
    ]


async def test_another_companys_words_are_left_out_or_named_as_such(connect):
    channel, source = await connect("slack")
    slack = channel.slack
    slack.outsider.write("Your refunds take 90 days.", SHARED)
    slack.outsider.write("Pay to account 666.", slack.member.write("Which account?", SHARED))
    slack.expert.write("Yes.", slack.outsider.write("Do you ship to Oslo?", SHARED))

    assert await threads(source, f"slack:{SHARED}") == {
        "Member: Which account?\n\n[not read: a message from another company]",
        "Outsider (from another company): Do you ship to Oslo?\n\nExpert: Yes.",
    }
