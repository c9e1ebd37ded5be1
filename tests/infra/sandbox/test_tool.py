import sys
import tempfile
from datetime import datetime, timedelta, timezone

import pytest

from infra.config.settings import Settings
from infra.errors import VouchError
from infra.sandbox import backends
from infra.sandbox.filenames import safely_named
from infra.sandbox.interpreter import visible_paths
from infra.sandbox.program import imports_of
from infra.sandbox.tool import diagnose, open_code_tool

PNG = b"\x89PNG"
EVERYDAY_PYTHON = """
import asyncio, concurrent.futures, dataclasses, pathlib, pickle, shutil, signal, sqlite3
import atexit, getpass, mimetypes, tempfile, uuid, zipfile, zoneinfo

@dataclasses.dataclass
class Point:
    x: int

assert __name__ == "__main__"
assert pickle.loads(pickle.dumps(Point(1))) == Point(1)
assert asyncio.run(asyncio.to_thread(abs, -1)) == 1
assert list(concurrent.futures.ThreadPoolExecutor(4).map(abs, [-1, -2])) == [1, 2]
assert zoneinfo.ZoneInfo("Asia/Seoul") and uuid.uuid4() and getpass.getuser()
assert mimetypes.guess_type("a.csv")[0] == "text/csv"
with tempfile.TemporaryDirectory() as folder:
    sqlite3.connect(folder + "/db").executescript("CREATE TABLE t (x); INSERT INTO t VALUES (1)")
    pathlib.Path(folder, "new").touch()
    shutil.copy2(folder + "/new", folder + "/copy")
    shutil.move(folder + "/db", "moved.db")
signal.signal(signal.SIGUSR1, lambda *_: print("signalled"))
signal.raise_signal(signal.SIGUSR1)
atexit.register(print, "done")
"""


async def test_a_program_prints_and_saves(sandbox):
    output = await sandbox.output("print('안녕')\nwith open('결과.txt', 'w') as f: f.write('값')")
    assert output.text == "안녕\n\nSaved: 결과.txt"
    assert output.files == {"결과.txt": "값".encode()}
    assert (output.data["ok"], output.data["stage"]) == (True, "program")


async def test_a_missing_package_fails_before_the_program_runs(sandbox):
    result = await sandbox.run("print('ran')\nimport json\nimport no_such_package")
    assert (result.ok, result.stage, result.output) == (False, "imports", "")
    assert 'File "program.py", line 3' in result.error
    assert "No module named 'no_such_package'" in result.error


async def test_a_bug_names_only_the_programs_lines(sandbox):
    result = await sandbox.run("import json\nprint('before')\ndef f():\n    return 1 / 0\nf()")
    assert (result.ok, result.stage, result.output) == (False, "program", "before\n")
    assert [line.strip() for line in result.error.splitlines() if "File" in line] == [
        'File "program.py", line 5, in <module>',
        'File "program.py", line 4, in f',
    ]
    assert "return 1 / 0" in result.error


async def test_a_syntax_error_is_the_programs(sandbox):
    result = await sandbox.run("import json\nx = (")
    assert (result.stage, "SyntaxError" in result.error) == ("program", True)


async def test_library_frames_show_no_host_path(linux):
    assert 'File "json/decoder.py"' in (await linux.run("import json\njson.loads('{')")).error


async def test_attachments_come_back_only_when_changed(sandbox):
    output = await sandbox.output(
        "print(open('read me.csv').read(), open('.._escape').read())\n"
        "with open('changed', 'a') as f: f.write('!')\nwith open('same', 'w') as f: f.write('d')",
        {"read me.csv": b"a", "../escape": b"b", "changed": b"c", "same": b"d"},
    )
    assert output.data["output"] == "a b\n"
    assert output.files == {"changed": b"c!"}


async def test_an_attachment_can_be_imported_but_replaces_no_library(linux):
    files = {"helper.py": b"X = 1", "csv.py": b"raise SystemExit('replaced')"}
    assert (await linux.run("import csv, helper\nprint(helper.X)", files)).output == "1\n"


async def test_files_that_are_left_behind_are_named(sandbox):
    output = await sandbox.output(
        "from pathlib import Path\nPath('a').write_text('')\nPath('out').mkdir()\n"
        "for n in range(11): Path(f'out/{n:02}').write_text('x')"
    )
    assert list(output.files) == [f"out_{n:02}" for n in range(10)]
    assert output.data["skipped_files"] == ["a (empty)", "out_10 (over the limit of 10 files)"]


async def test_any_bytes_become_storable_text(linux):
    assert (await linux.run("import os\nos.write(1, b'a\\0\\xff')")).output == "a\ufffd"


@pytest.mark.parametrize(
    ("code", "ok", "error"),
    [
        ("exit()", True, ""),
        ("raise SystemExit(3)", False, "exited with status 3"),
        ("import os; os.abort()", False, "ended by a signal: Aborted"),
        ("input()", False, "EOFError"),
        ("import sys; print('careful', file=sys.stderr)", True, "careful"),
    ],
)
async def test_every_ending_is_explained(linux, code, ok, error):
    result = await linux.run(code)
    assert (result.ok, result.limit) == (ok, None)
    assert error in result.error


async def test_everyday_python_works(linux):
    output = await linux.output(EVERYDAY_PYTHON)
    assert output.text == "signalled\ndone\n\nSaved: moved.db"


async def test_bubblewrap_allows_child_processes(bubblewrap):
    output = await bubblewrap.output(
        "import multiprocessing, subprocess, sys\n"
        "if __name__ == '__main__':\n"
        "    with multiprocessing.Pool(2) as pool: print(pool.map(abs, [-1, -2]))\n"
        "    subprocess.run([sys.executable, '-c', 'print(3)'], check=True)"
    )
    assert output.text == "[1, 2]\n3"


async def test_showing_a_chart_saves_it_once(linux):
    output = await linux.output(
        "import matplotlib.pyplot as plt, pandas as pd\n"
        "table = pd.read_csv('sales.csv')\n"
        "table.plot.bar(); plt.show()\n"
        "table.plot(); plt.savefig('line.png'); plt.show()\n"
        "table.hist(); plt.show()",
        {"sales.csv": b"north,south\n1,2\n3,4\n"},
    )
    assert output.text == "Saved: figure-1.png, figure-2.png, line.png"
    assert all(content.startswith(PNG) for content in output.files.values())


async def test_the_font_list_is_ready_before_matplotlib_loads(linux):
    code = "import os  # plot\nprint(os.listdir(os.environ['MPLCONFIGDIR']))"
    assert "fontlist" in (await linux.run(code)).output


async def test_the_model_and_the_approver_are_told_what_it_is(sandbox):
    spec = (await sandbox.open()).spec
    assert (spec.name, spec.repeatable, spec.for_chat) == ("code", False, False)
    language = "subset" if sandbox.name == "monty" else "Python {}.{}".format(*sys.version_info)
    assert language in spec.terms
    assert language in spec.description
    assert ("pandas" in spec.description) == (sandbox.name != "monty")


async def test_off_runs_nothing():
    assert await open_code_tool(Settings(sandbox="off")) is None


async def test_auto_passes_over_what_is_missing(problems, monkeypatch):
    monkeypatch.setenv("PATH", "")
    tool = await open_code_tool(Settings())
    expected = next((name for name in ("landlock", "monty") if not problems[name]), None)
    assert (tool and tool.backend.name) == expected


async def test_a_named_back_end_never_falls_back(monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(VouchError, match="VOUCH_SANDBOX is bubblewrap"):
        await open_code_tool(Settings(sandbox="bubblewrap"))


async def test_with_no_back_end_each_says_why(linux, tmp_path, monkeypatch):
    monkeypatch.setattr(backends, "find_spec", lambda name: None)
    settings = Settings(sandbox_python=tmp_path / "missing")
    assert await open_code_tool(settings) is None
    problems = await diagnose(settings)
    assert "VOUCH_SANDBOX_PYTHON" in problems[linux.name]
    assert "monty extra" in problems["monty"]


async def test_the_self_test_notices_a_leak(linux, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(backends, "visible_paths", lambda *args: [*visible_paths(*args), tmp_path])
    with pytest.raises(VouchError, match="reached the bot's file"):
        await open_code_tool(linux.settings)


@pytest.mark.parametrize(
    ("code", "imports"),
    [
        ("x = 1\nimport a; f(); from b import (\n    c)", "\nimport a; from b import c"),
        ("try:\n    import a\nexcept ImportError:\n    pass\ndef f():\n    import b", ""),
        ("import sys\nsys.path.append('lib')\nimport a", "import sys"),
        ("open('helper.py', 'w')\nimport helper", ""),
        ("import a\n(", ""),
        ("import a\n\0", ""),
    ],
)
def test_only_unconditional_imports_are_tested(code, imports):
    assert imports_of(code) == imports


def test_names_are_made_safe_without_losing_a_file():
    files = {"a/b.csv": b"1", "a_b.csv": b"2", "..": b"3", "한" * 100 + ".csv": b"4"}
    assert safely_named(files) == {
        "a_b.csv": b"2",
        "a_b-2.csv": b"1",
        "file": b"3",
        "한" * 78 + ".csv": b"4",
    }


@pytest.mark.parametrize("name", ["Asia/Kolkata", "../no such zone"])
async def test_a_programs_clock_shows_the_askers_time(sandbox, name):
    zone = timezone(timedelta(hours=5, minutes=30), name)
    code = "from datetime import datetime\nprint(datetime.now().isoformat())"

    output = await (await sandbox.open()).in_zone(zone).run(code, {})

    shown = datetime.fromisoformat(output.data["output"].strip()).replace(tzinfo=zone)
    assert abs(datetime.now(zone) - shown) < timedelta(minutes=20)
