import unicodedata
from datetime import date

import pytest

from infra import limits
from infra.readers import read
from infra.readers.document import Section, Unreadable

TABLE = "| Name | Days |\n| --- | --- |\n| Kim | 15 |\n| Lee | 3 |"


def text_of(name, source):
    return "\n\n".join(section.text for section in read(name, source.encode()).sections)


def test_markdown_has_a_title_paths_and_anchors():
    source = (
        "---\ntitle: 'Leave: a guide'\n---\nIntro\n## Paid {#pto}\nA\n### How much?\nB\n## FAQ\nC"
    )
    document = read("leave.md", source.encode())
    assert document.title == "Leave: a guide"
    assert document.sections == [
        Section((), "Intro"),
        Section(("Paid",), "A", "pto"),
        Section(("Paid", "How much?"), "B", "how-much"),
        Section(("FAQ",), "C", "faq"),
    ]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (
            "One **bold**\n[wrapped](https://a.example) line.",
            "One bold [wrapped](https://a.example) line.",
        ),
        ("See <https://a.example/x_y>, snake\\_case.", "See https://a.example/x_y, snake_case."),
        ('Read [this]({% page "/a b/" %}).<!-- draft -->', "Read this."),
        ('Ask in {% channel "ops" %}.{% include "x.html" %}', "Ask in ops.[not read: x.html]"),
        ("Call {{ site.phone }}.", "Call [not read: site.phone]."),
        ('{{% tab name="Interns" %}}\nNone.\n{{% /tab %}}', "Interns None."),
        ("import A from './a'\n\n{/* draft */}<Rates year={2} />", "[not read: Rates]"),
        ("<Tabs>\n  <Tab title='Staff'>\n    25 days\n  </Tab>\n</Tabs>", "Staff:\n\n25 days"),
        ("It takes a List<String>.", "It takes a List<String>."),
        ("A{% comment %} secret {% endcomment %}.", "A."),
        ("Write `{% if x %}` there.", "Write `{% if x %}` there."),
        ("```jinja\n{% if x %}\n# no heading\n```", "```jinja\n{% if x %}\n# no heading\n```"),
        ("Name it <project>-prod.", "Name it <project>-prod."),
        ("3. a\n   - b\n4. c", "3. a\n   - b\n4. c"),
        ("It is ~~20~~ 25.", "It is ~~20~~ 25."),
        ("---\nNot front matter.\n\n---\nEnd", "Not front matter.\n\nEnd"),
        ("- [A](#a)\n- [B](#b)\n- [C](#c)\n\nBody", "Body"),
        ("Name|Days\n-|-\nKim|15\nLee|3", TABLE),
        ("\x1b[32mGreen\x1b[0m text", "Green text"),
        ("# Only a heading", "Only a heading"),
    ],
)
def test_markdown_reads_as_on_the_page(source, expected):
    assert text_of("a.md", source) == expected


def test_html_drops_navigation_and_keeps_code_and_anchors():
    page = """<title>Guide | Site</title><header><a href="/">Home</a></header><nav>Menu</nav>
        <div class="sidebar"><a href="/a">Other page</a></div><h1>Guide</h1>
        <section id="width"><h2>Width<a class="headerlink" href="#width">¶</a></h2>
        <p>A limit of
           100&nbsp;<b>col</b>umns, or 10<sup>2</sup>.<script>x()</script></p>
        <pre><code class="language-py">if x:\n    y()</code></pre></section><footer>©</footer>"""
    document = read("a.html", page.encode())
    text = "A limit of 100 columns, or 10^2.\n\n```py\nif x:\n    y()\n```"
    assert (document.title, document.sections) == ("Guide", [Section(("Width",), text, "width")])


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ('<div class="menu"><p>Soup on Monday</p></div>', "Soup on Monday"),
        ("<form><p>All of the page</p></form>", "All of the page"),
        ("<body>One</body></html><p>Two", "One\n\nTwo"),
        ("<table><tr><td><p>Laid</p><p>out</p></table>", "Laid\n\nout"),
        (
            "<table><tr><th>Team<th>Who<tr><td rowspan=2>IT<td>a|b<tr><td>c</table>",
            "| Team | Who |\n| --- | --- |\n| IT | a\\|b |\n| IT | c |",
        ),
        ("<p>Pay<span hidden> more</span><i style='display: none'> still</i>.", "Pay."),
        ("<button aria-expanded=false aria-controls=a>Q</button><p id=a hidden>A", "Q\n\nA"),
        ("<style>.c{vertical-align:super}</style>$500<span class=c>1</span>", "$500^1"),
        ("The 4<sup>th</sup> costs $500<sup>1,2</sup>", "The 4th costs $500^1,2"),
        ("<input type=checkbox checked>Teeth<input type=checkbox>Eyes", "☑ Teeth ☐ Eyes"),
        (
            "<style>.to-do-children-checked{text-decoration:line-through}</style><ul>"
            "<li><div class='checkbox checkbox-on'></div><span class=to-do-children-checked>Fire"
            "</span><li><div class='checkbox checkbox-off'></div><span>Flood</span></ul>",
            "- ☑ Fire\n- ☐ Flood",
        ),
        ("<ul><li role=checkbox aria-checked=true><p>Fire</p></ul>", "- ☑ Fire"),
        ("Pay <b style='color:#FFF'>Kim</b>.", "Pay [not read: hidden text]."),
        ("<p style='background:navy'>Pay <b style='color:#FFF'>Kim</b>.", "Pay Kim."),
        ("<table><tr><th>Name<td>Kim<tr><th>Team<td>IT</table>", "Name | Kim\nTeam | IT"),
        (
            "<p>Activez-les pour continuer.<script src=a.js></script>",
            "Activez-les pour continuer.\n\n[not read: what its scripts would show]",
        ),
        ("<ol type=a start=2><li>x<li value=5>y</ol>", "b. x\ne. y"),
        ("<del><p>Old</p><p>rule</p></del>", "~~Old~~\n\n~~rule~~"),
        ("<a href='/a (1)'><p>Form</p></a><a href=#top>Up</a>", "[Form](/a%20%281%29)\n\nUp"),
        (
            "<table><tr><th rowspan=2>Site<th colspan=2>2030<tr><th>Plan<th>Spent"
            "<tr><td>A<td>1<td><img alt=None></table>",
            "| Site | 2030 Plan | 2030 Spent |\n| --- | --- | --- |\n| A | 1 | None |",
        ),
    ],
)
def test_untidy_html_loses_nothing(source, expected):
    assert text_of("a.html", source) == expected


def test_html_in_its_declared_charset():
    page = '<meta charset="iso-8859-2"><p>Łódź'.encode("iso8859-2")
    assert read("a.htm", page).sections[0].text == "Łódź"


def test_plain_text_is_unwrapped_but_lists_are_not():
    source = (
        "Leave\n=====\n\nEveryone who has worked here for a year or more receives\n15 days.\n\n"
        "- one\n- two\n\nHost: a\nPort: 1"
    )
    assert text_of("a.txt", source) == (
        "Everyone who has worked here for a year or more receives 15 days.\n\n"
        "- one\n- two\n\nHost: a\nPort: 1"
    )


@pytest.mark.parametrize(
    ("source", "above"),
    [
        ("Name,Days\nKim,15\nLee,3\n", ""),
        ("Name\tDays\r\nKim\t15\r\n\r\nLee\t3", ""),
        ('sep=;\n"Name";"Days";\nKim;15;\nLee;3;\n;;\n', ""),
        ("```csv\nName,Days\nKim,15\nLee,3\n```\n", ""),
        ("Leave, by person\n\nName;Days\nKim;15\nLee;3\n", "Leave, by person\n\n"),
        ("Leave,\nExported:,today\nName,Days\nKim,15\nLee,3\n", "Leave\n\nExported: today\n\n"),
    ],
)
def test_csv_as_spreadsheets_save_it(source, above):
    assert text_of("a.csv", source) == above + TABLE


def test_asciidoc_keeps_headings_values_and_tables():
    source = (
        "= Leave\n:author: Kim\n:days: 15\n\n// draft\n== Paid\n\nYou get {days} days^1^, see "
        "https://a.example[this].\n\n. Ask\n. Go\n\ninclude::rates.adoc[]\n\n"
        '[cols="1,2"]\n|===\n|Team\n|Who\n\n.2+|IT |Kim\n|Lee\n|===\n\n----\n== x\n----\n'
    )
    document = read("a.adoc", source.encode())
    assert (document.title, document.author) == ("Leave", "Kim")
    assert document.sections[0].text == (
        "You get 15 days^1, see [this](https://a.example).\n\n1. Ask\n2. Go\n\n"
        "[not read: rates.adoc]\n\n| Team | Who |\n| --- | --- |\n| IT | Kim |\n| IT | Lee |\n\n"
        "```\n== x\n```"
    )


@pytest.mark.parametrize("data", ["Größe".encode("cp1252"), "Zürich café ".encode() * 9 + b"\x92s"])
def test_an_uncertain_encoding_is_named(data):
    assert "encoding" in read("a.txt", data).warning


@pytest.mark.parametrize(
    ("name", "source"),
    [("a.md", "---\nauthors: [Kim]\n---\nA"), ("a.html", "<meta name=author content=Kim><p>A")],
)
def test_a_page_names_its_author(name, source):
    assert read(name, source.encode()).author == "Kim"


def test_tables_side_by_side_are_parted_but_not_the_spaced_figures_of_one():
    text = text_of("a.csv", "Name,Days,,City,Rate\nKim,15,,Seoul,90\nLee,3,,Oslo,80")
    assert text.startswith(f"{TABLE}\n\n| City | Rate |")
    assert "| Kim | 15 | 1 | 2 |" in text_of("a.csv", "Name,Days,,Q1,Q2\nKim,15,,1,2\nLee,3,,4,5")


def test_decimal_commas_do_not_pass_for_delimiters():
    assert text_of("a.csv", "Item;Cost\nTea;1,5\nBun;2,5").endswith("| Bun | 2,5 |")


def test_a_csv_header_of_two_rows_is_joined():
    text = text_of("a.csv", "Site,2030,,2031,\n,Plan,Spent,Plan,Spent\nA,1,2,3,4")
    assert text.startswith("| Site | 2030 Plan | 2030 Spent | 2031 Plan | 2031 Spent |\n| ---")
    text = text_of("a.csv", "Place,Cost,\nCity,Day,Night\nOslo,1,2\nLima,3,4")
    assert text.startswith("| Place City | Cost Day | Cost Night |\n| ---")


@pytest.mark.parametrize(
    "rows",
    [
        ["Kim,Sales,4021", "Lee,Legal,4187", "Park,Sales,4410"],
        ["Patents,4 - 20 years", "Clients,9 - 22 years", "Software,3 years"],
        [
            "Report of the auditors for the year 2030,16",
            "Notes on the accounts of the year 2030,17",
        ],
        ["Kim,Sales", "Lee,Sales", "Park,Legal", "Choi,Sales"],
        [f"2030-01-{day:02},Open,5,5" for day in range(1, 29)] * 3,
        ["Choice,Two and two?,4,right", "Order,Rank them,a,b,c,d", "Either,Is it?,yes,no"],
    ],
)
def test_a_list_that_opens_with_data_gets_no_header(rows):
    lines = "\n".join(row.replace(",", " | ") for row in rows)
    assert text_of("a.csv", "\n".join(rows)) == lines


def test_nor_does_such_a_list_in_a_page():
    rows = "".join(f"<tr><td>{name}<td>Sales<td>402{n}" for n, name in enumerate(["Kim", "Lee"]))
    assert text_of("a.html", f"<table>{rows}</table>") == "Kim | Sales | 4020\nLee | Sales | 4021"


@pytest.mark.parametrize(
    "rows",
    [
        ["Team,2030,2031", "Sales,2029,1980", "Legal,2040,2011"],
        ["Grade,1,2,3", "Clerk,5,6,8", "Lead,7,8,9"],
        [",5,3", "Clerk,5,6", "Lead,7,8"],
        ["Name,Team", "Kim,Sales", "Name,Team", "Lee,Sales", "Name,Team", "Park,Legal"],
        ["Name,Days", "Kim,15,,asked for more", "Lee,3"],
        ["Team,Q1,Total", "Sales,5,Total", "Legal,6,Total"],
    ],
)
def test_a_header_is_kept_though_it_resembles_its_rows(rows):
    assert text_of("a.csv", "\n".join(rows)).splitlines()[1].startswith("| ---")


def test_years_under_a_heading_that_spans_them_join_the_header():
    rows = (
        "<tr><td><td colspan=3>Year ended<tr><td>Item<td>2030<td><td>2029"
        "<tr><td>Sales<td>1,200<td><td>900<tr><td>Costs<td>(80<td>)<td>70"
    )
    header = text_of("a.html", f"<table>{rows}</table>").splitlines()[0]
    assert header == "| Item | Year ended 2030 | Year ended | Year ended 2029 |"


def test_an_empty_column_does_not_hide_a_form():
    rows = "<tr><td>Nevada<td><td>20-8143439<tr><td>(State)<td><td>(Number)"
    assert text_of("a.html", f"<table>{rows}</table>") == "Nevada | 20-8143439\n(State) | (Number)"


def test_a_second_table_has_its_own_header():
    text = text_of("a.csv", "Name,Days\nKim,15\nLee,3\n\nCity,Rate\nSeoul,90")
    assert text == f"{TABLE}\n\n| City | Rate |\n| --- | --- |\n| Seoul | 90 |"


@pytest.mark.parametrize("suffix", ["md", "txt", "html", "csv"])
@pytest.mark.parametrize("encoding", ["cp949", "utf-16", "utf-16-be", "utf-8-sig"])
def test_every_text_format_reads_alike_however_saved(suffix, encoding):
    source = "이름,연차\n김민수,15일\n"
    name = unicodedata.normalize("NFD", f"규정.{suffix.upper()}")
    saved = read(name, source.replace("\n", "\r\n").encode(encoding))
    assert saved == read(f"규정.{suffix}", source.encode())
    assert "김민수" in saved.sections[0].text


@pytest.mark.parametrize(
    ("name", "data", "reason"),
    [
        ("a.md", b"", "empty"),
        ("a.md", b"---\ntitle: A\n---\n", "holds no text"),
        ("a.txt", b"\x89PNG\r\n\x1a\n", "binary"),
        ("a.doc", b"x", "save it as .docx"),
        ("a.csv", b'a,b\n"c,d\ne,f', "line 2: a quotation mark"),
        ("a.pdf", b"not a PDF", "damaged"),
        ("a.html", b"<div id=app>Loading ...</div><script src=a.js></script>", "needs JavaScript"),
        (
            "a.html",
            b"<noscript>Turn it on</noscript><script src=a.js></script>",
            "needs JavaScript",
        ),
        ("a.html", b"<p>Turn on scripting to go on.<script src=a.js></script>", "needs JavaScript"),
        ("a.html", b"<div>" * 5_000 + b"deep", "nested too deeply"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_an_unreadable_file_gives_its_reason(name, data, reason):
    with pytest.raises(Unreadable, match=reason):
        read(name, data)


@pytest.mark.parametrize("name", ["a.md", "a.txt", "a.csv"])
def test_too_much_text_is_refused_and_not_cut(name, monkeypatch):
    monkeypatch.setattr(limits, "DOCUMENT_TEXT_LENGTH", 100)
    with pytest.raises(Unreadable, match="more than 100 characters"):
        read(name, b"a,b\n" * 100)


@pytest.mark.parametrize(
    ("source", "title", "stated"),
    [
        (
            "---\ntitle: R&amp;D\ndate: 2023-01-05\nlastmod: 2024-03-01T09:00Z\n---\nA",
            "R&D",
            (3, 1),
        ),
        ("---\ntitle: <em>Use</em> <div>\ndate: 2024-03-01\n---\nA", "Use <div>", (3, 1)),
        ("---\ntitle: $500<sup>1</sup>\ndate: 2024-03-01\n---\nA", "$500<sup>1</sup>", (3, 1)),
        ('+++\ntitle = "1.10"\ndate = 2024-03-01\n+++\nA', "1.10", (3, 1)),
        ("**Last updated:** March 2nd, 2024", "a", (3, 2)),
        ("A rule.\n\n| Owner | HR |\n|-|-|\n| Effective date | 3 Mar 2024 |", "a", (3, 3)),
        ("시행일: 2024. 3. 4.", "a", (3, 4)),
        ("부칙\n\n이 규정은 2024년 3월 5일부터 시행한다.", "a", (3, 5)),
        ("Updated: 01/02/2024", "a", None),
        ("The old plan was published 2024-03-01 and has ended.", "a", None),
    ],
)
def test_a_document_gives_its_title_and_date(source, title, stated):
    document = read("a.md", source.encode())
    assert (document.title, document.date) == (title, stated and date(2024, *stated))


def test_front_matter_that_is_not_valid_costs_only_itself():
    document = read("a.md", b"---\ntitle: Leave: a guide\n---\nBody")
    assert (document.sections[0].text, "front matter" in document.warning) == ("Body", True)


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("a.md", "# A" + " " * 300_000 + "end"),
        ("a.md", "```\n" + "~~~~x\n" * 60_000 + "end"),
        ("a.md", "```\n```\n" + "`" * 200_000 + "\nend"),
        ("a.html", "<div class=menu><p>Some words" * 300 + "<p>more" * 10_000 + "end"),
    ],
    ids=["spaces", "fence", "backticks", "menus"],
)
def test_input_that_invites_quadratic_work_is_read(name, source):
    """Quadratic work on these would outlast the time limit of a test."""
    assert "end" in text_of(name, source)[-200_020:]
