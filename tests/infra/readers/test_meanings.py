"""Files that are easy to misread, each with what must come out.

Those in saved-as/ are one text, one workbook and one deck, saved by LibreOffice in each format.
"""

import gzip
from pathlib import Path

import anydoc
import pytest

from infra.knowledge.indexing.passages import passages_of
from infra.readers import read

FILES = Path(__file__).parents[2] / "fixtures" / "documents"


def document(name):
    data = (FILES / name).read_bytes()
    return read(name.removesuffix(".gz"), gzip.decompress(data) if name.endswith(".gz") else data)


def text_of(name):
    return "\n".join(f"[{' > '.join(s.path)}] {s.text}" for s in document(name).sections)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("allowances.pdf", "| Senior | 35 | 30 | 150 |"),
        ("commands.pdf", "--all --wait\nqueuectl stop worker-pool\nqueuectl start"),
        ("footnote-mark.pdf", "up to $500^1 a year"),
        ("freezer.pdf", "at \ufffd20 degrees"),
        ("hebrew.pdf", "המשרד סגור ביום שישי"),
        ("hotel-limits.pdf", "| Corvale | 140 | Team lead |\n| Dunmere | 210 | Director |"),
        ("justified-rules-ko.pdf", "제1조(목적) 이 규정은 임직원(이하 ‘회원’이라 한다)이 도서관"),
        ("price-list.pdf", "| Pine bench |  | 118 |\n| Ash table | 3 | 340 |"),
        ("two-notes.pdf", "at the front desk and wait there until their host comes down"),
        ("upright-headers.pdf", "| Action | Intern | Manager | Director |"),
        ("upright-headers.pdf", "| Order supplies |  | X | X |"),
        ("watermark-draft.pdf", "Equipment\n\nLaptops are replaced every four years, or sooner"),
        ("cold-store.pdf", "frozen fish at \ufffd18 degrees"),
        ("storage-terms.pdf", "이 약정(이하 ‘약정’이라 합니다)은 임차인(이하 ‘고객’이라 합니다)과"),
        ("who-may-sign.pdf", "The stock report\n\n3. Who may approve"),
        (
            "project-form.hwpx",
            "과제 번호 | F-2031-07 | 담당 부서 | 시설팀\n예산 | 4억 원\n사업 내용 | 1동",
        ),
        ("bonus-formula.docx", r"The bonus is $salary \times 0.08$ and"),
        (
            "call-order.doc",
            "| Duty manager | 305 |\n\nIn an emergency, call in this order:\n\n1. Duty",
        ),
        ("steps.hwpx", "① 신청서를 낸다.\n\n② 팀장이"),
        ("growth.hwpx", "$sqrt {3} of {R}$"),
        ("tickets.odt", "| Eastfold | 57 |"),
        ("cover.docx", "☑ Fire\n\n☐ Flood\n\n☑ Theft"),
        ("handbook.docx", "[1. Leave > 1.2. Sick leave] Tell your manager by ten.\n[2. Expenses]"),
        ("saved-as/cover.doc", "☑ Fire\n\n☐ Flood"),
        ("saved-as/cover.odt", "SUPERSEDED\n\nCover included in this policy:\n\n☑ Fire\n\n☐ Flood"),
        ("saved-as/handbook.odt", "1.2. Sick leave"),
        ("text-box.xlsx", "Prices are without tax."),
        ("chart.docx", "| Harbour | 412 |"),
        ("contract-clauses.docx", "[2 Payment > 2.2 Interest] Late payment"),
        ("late-header.docx", "|  | Weekday | Weekend |\n| --- | --- | --- |\n| Phone | 8 to 18 |"),
        ("macro-enabled.docm", "Timesheets are due on Thursday."),
        ("pasted-html.docx", "Visitors wear an orange badge."),
        ("plan-cover.docx", "☒ Dental care\n\n☐ Eye surgery"),
        ("restore-steps.docx", "3. Unpack the archive."),
        ("ruby.docx", "opens in 大阪 in spring"),
        ("wiki-export.doc", "A lost badge costs twelve euros."),
        ("long-title.pptx", "frozen goods go only to Quayside"),
        ("empty-fill.xlsx", "| Lighthouse | 14 |"),
        ("fractions.xlsx", "| Moving house | 1 1/2 |\n| Blood donation | 1/4 |"),
        ("mileage.xlsx", "| ~~Car~~ | ~~0.30 a km~~ |\n| Car | 0.42 a km |"),
        ("strict.xlsx", "| Lighthouse | 14 |"),
        ("two-lists.xlsx", "| Room | Seats |\n| --- | --- |\n| Attic | 4 |"),
        ("two-lists.xlsx", "| Granary | 20 |\n| Hayloft | 9 |\n\n| Printer | Floor |"),
        ("plans.html", "| Audit log | No | Included | Included |"),
        ("tags.html", "Owner | Operations\nTeams | Billing Support"),
        ("forwarded-rate.eml", "62 euros"),
        ("parking.eml", "shown here:\n[] [not read: map.png]\n[] But not on Thursdays"),
        ("paid-leave.mdx", "[] Full-time:\n\nYou get 25 days a year.\n\nContractor:\n\nNo paid"),
        ("expenses.md", "[this form](https://forms.example.org/claims/new)"),
    ],
)
def test_a_file_reads_as_its_author_meant_it(name, expected):
    assert expected in text_of(name)


def test_text_that_word_hides_is_not_read():
    assert text_of("notice-period.docx") == "[] The notice period is one month."


def test_a_header_of_two_rows_stands_whole_on_every_passage():
    [text] = [p.text for p in passages_of(document("depots.xlsx"), None) if "Depot 65" in p.text]
    assert "| Depot | 2030 Budget | 2030 Spent | 2031 Budget | 2031 Spent |" in text


def test_what_cannot_be_read_is_named():
    assert "cannot be read, marked \ufffd, first in “Page 1”" in document("freezer.pdf").warning
    assert "inside it are not read: a.pdf" in document("portfolio-contracts.pdf").warning


def test_a_watermark_stands_apart_from_the_text():
    assert text_of("watermark-draft.pdf").endswith("site.\n\nWatermark: CONFIDENTIAL")


@pytest.mark.parametrize("suffix", ["docx", "doc", "odt", "rtf"])
def test_a_text_means_the_same_in_every_format(suffix):
    text = text_of(f"saved-as/travel.{suffix}")
    assert "Claim up to $500^1 a year.\n\nThe rate is ~~0.30~~ 0.42 a km." in text
    assert "this form](https://forms.example/claim)" in text
    assert "Then travel.\n\n3. Claim." in text
    assert "| Aldmoor | 140 |\n| Corvale | 140 |" in text
    assert "출장 절차" in text
    assert "Managers may settle" not in text


@pytest.mark.parametrize(
    ("name", "misread"),
    [("travel.doc", "$5001"), ("plan.ppt.gz", "Secret"), ("rates.xls", "| 5 |")],
)
def test_anydoc_alone_misreads_the_old_formats(name, misread):
    """Once it stops, dochan is needed for Hangul only."""
    data = (FILES / "saved-as" / name).read_bytes()
    assert misread in anydoc.to_markdown_bytes(gzip.decompress(data) if ".gz" in name else data)


@pytest.mark.parametrize("suffix", ["xlsx", "xls", "ods"])
def test_a_workbook_means_the_same_in_every_format(suffix):
    days = "5" if suffix == "xls" else "~~5~~"
    assert ("struck" in (document(f"saved-as/rates.{suffix}").warning or "")) == (suffix == "xls")
    assert text_of(f"saved-as/rates.{suffix}") == (
        "[Sheet Rates] | Event | Days | Form |\n| --- | --- | --- |\n"
        f"| Moving | 1 1/2 | [Ask here](https://forms.example/leave) |\n| Wedding | {days} |  |"
    )


@pytest.mark.parametrize("suffix", ["pptx", "ppt.gz", "odp"])
def test_a_deck_means_the_same_in_every_format(suffix):
    first, last = document(f"saved-as/plan.{suffix}").sections
    assert (first.path, last.path) == (("Slide 1: Plan",), ("Slide 3: Budget",))
    assert "Spend $500^1 " in first.text
    assert last.text.endswith("form](https://forms.example/spend)\n\nNotes: Say thanks.")
