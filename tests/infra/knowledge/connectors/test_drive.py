"""Google's own formats, oversized exports, and rights that are narrower than the folder's."""

import io

import docx
import openpyxl
import pptx

from infra.knowledge.sources.connectors.service import RESTRICTED, RIGHTS_UNKNOWN
from tests.support.services.drive import DOMAIN, Share


def saved(file):
    file.save(data := io.BytesIO())
    return data.getvalue()


async def test_a_shared_drive_with_docs_sheets_slides_and_limited_folders(connect):
    drive, source = await connect("drive")
    document, book, deck = docx.Document(), openpyxl.Workbook(), pptx.Presentation()
    document.add_paragraph("Leave is 25 days.")
    book.active.append(["City", "Limit"])
    book.active.append(["Oslo", 180])
    deck.slides.add_slide(deck.slide_layouts[1]).placeholders[1].text = "Ship in May."
    drive.put("Huge", kind="document", details={"too_large": True})
    drive.put("Leave v1.2", saved(document), kind="document")
    drive.put("Limits", saved(book), kind="spreadsheet")
    drive.put("Plan", saved(deck), kind="presentation")
    drive.put("Minutes 3.1", "We met on Monday.", kind="text")
    drive.put("Elsewhere", kind="shortcut")
    drive.put("Unknown", "Secret rights.", details={"rights_hidden": True})
    board = drive.put("Board", kind="folder")
    drive.put("Layoffs", "Secret plan.", parent=drive.put("2031", kind="folder", parent=board))
    drive.put("Notice", "For the company.")
    drive.restrict("Notice", Share(DOMAIN))
    drive.put("Offer", "Secret offer.")
    drive.restrict("Offer", Share("partner.example"))
    drive.put("Guide", kind="document", details={"too_large": True, "plain": "Badges are blue."})

    report = await (await source.add()).sync()

    text = await source.text()
    assert all(part in text for part in ("25 days", "| Oslo | 180 |", "Ship in May", "company"))
    assert ("Monday" in text, "Badges are blue." in text) == (True, True)
    assert "Leave v1.2" in {passage["title"] for passage in await source.passages()}
    assert "Board/2031/Layoffs.md" in report.added
    assert [file.reason for file in report.skipped] == [
        "larger than the 10 MB that Google exports; split it",
        "unsupported type (shortcut)",
        RIGHTS_UNKNOWN,
        RESTRICTED,
    ]
    assert [file.reason for file in report.warned] == [
        "too large to export whole, so it is read without headings and tables' columns",
    ]

    drive.restrict("Board")
    report = await source.sync()
    assert (report.removed, drive.bodies) == (["Board/2031/Layoffs.md"], [])
    assert "Secret" not in await source.text()

    drive.delete("Plan")
    drive.is_incomplete = True
    assert "incomplete" in (await source.sync()).failure
    assert "Ship in May" in await source.text()

    # A file that may no longer be downloaded loses its old text.
    drive.is_incomplete = False
    notice = drive.put("Notice", "Changed.")
    drive.fail(403, lambda request: request.path.endswith(f"/{notice.id}"))
    assert sorted((await source.sync()).removed) == ["Notice.md", "Plan"]
    drive.faults.clear()
    assert (await source.sync()).added == ["Notice.md"]


async def test_a_viewer_in_my_drive_is_told_what_to_change(connect):
    drive, source = await connect("drive")
    drive.is_shared_drive = False
    drive.put("Leave", "25 days.")
    editor, drive.root.readers[-1] = drive.root.readers[-1], Share(drive.me)

    await source.add(settings={"drive_user": "reader@example.com"})
    assert "an editor" in (await source.sync()).failure

    drive.root.readers[-1] = editor
    assert (await source.sync()).added == ["Leave.md"]
    assert drive.subjects == {"reader@example.com"}
