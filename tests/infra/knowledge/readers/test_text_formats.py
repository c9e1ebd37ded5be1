import unicodedata

import pytest

from infra import limits
from infra.knowledge.readers import read
from infra.knowledge.readers.document import Section, Unreadable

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
        ("One **bold**\n[wrapped](https://a.example) line.", "One bold wrapped line."),
        ("See <https://a.example/x_y>, snake\\_case.", "See https://a.example/x_y, snake_case."),
        ('Read [this]({% page "/a b/" %}).<!-- draft -->', "Read this."),
        ('Ask in {% channel "ops" %}.{% include "x.html" %}', "Ask in ops."),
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


def test_decimal_commas_do_not_pass_for_delimiters():
    assert text_of("a.csv", "Item;Cost\nTea;1,5\nBun;2,5").endswith("| Bun | 2,5 |")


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
