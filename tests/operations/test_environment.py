"""Settings from .env and the environment, however they were typed."""

import os
import re
import subprocess
import sys
from pathlib import Path
from unittest.mock import patch

import pytest

from infra.config.environment import (
    VARIABLES,
    load_settings,
    misspellings,
    read_dotenv,
    read_settings,
)
from infra.config.settings import Settings
from infra.errors import VouchError

EXAMPLE = (Path(__file__).parents[2] / ".env.example").read_text(encoding="utf-8")
CLEAN = "SLACK_BOT_TOKEN=xoxb-1\nVOUCH_ADMINS=U1,S2\nVOUCH_SENSITIVE_TOPICS=법무 상담\n"
MEANT = Settings(slack_bot_token="xoxb-1", admins="U1,S2", sensitive_topics="법무 상담")


@pytest.fixture(autouse=True)
def dotenv(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with patch.dict(os.environ):
        yield tmp_path / ".env"


def each_line(template):
    return re.sub(r"(\w+)=(.*)", template, CLEAN).encode()


WAYS = {
    "double quotes": each_line(r'\1="\2"'),
    "single quotes": each_line(r"\1='\2'"),
    "curly quotes": each_line(r"\1=“\2”"),
    "export": each_line(r"export \1=\2"),
    "spaces": each_line("  \\1 = \\2\u00a0 "),
    "pasted spaces": each_line("\\1=\u200b\\2").replace(b" ", "\u00a0".encode()),
    "comments": each_line(r"\1=\2  # why") + b"VOUCH_EXPERTS= # nobody yet\n",
    "empty again below": CLEAN.encode() + b"SLACK_BOT_TOKEN=\nVOUCH_PORT=''",
    "CRLF": CLEAN.replace("\n", "\r\n").encode(),
    "BOM": CLEAN.encode("utf-8-sig"),
    "all four": b"\xef\xbb\xbf" + each_line('export \\1="\\2"\r'),
    "PowerShell": CLEAN.encode("utf-16"),
    "Korean Notepad": CLEAN.encode("cp949"),
}


@pytest.mark.parametrize("way", WAYS)
def test_a_dotenv_reads_like_a_clean_one(dotenv, way):
    dotenv.write_bytes(WAYS[way])
    assert load_settings().model_dump() == MEANT.model_dump()


def test_the_environment_wins_unless_it_is_empty_and_libraries_see_the_file(dotenv):
    dotenv.write_text("VOUCH_MODEL=filed\nVOUCH_PORT=1\nLANGSMITH_PROJECT=a$b${c}\n")
    os.environ.update(VOUCH_MODEL='"set"\r', VOUCH_PORT=" ", OPENAI_BASE_URL="")
    settings = load_settings()
    assert (settings.model, settings.port, settings.has_model) == ("set", 1, False)
    assert os.environ["LANGSMITH_PROJECT"] == "a$b${c}"
    assert "OPENAI_BASE_URL" not in os.environ


def test_every_mistake_is_named_at_once_and_no_broken_line_is_repeated(dotenv):
    dotenv.write_text('\n\nOPENAI_API_KEY="hunter2\nVOUCH_PORT=web\nswordfish\nVOUCH_ADMINS=@ann\n')
    with pytest.raises(VouchError) as refusal:
        load_settings()
    quote, stray, admins, port = str(refusal.value).splitlines()
    assert quote.startswith("Line 3 of .env (OPENAI_API_KEY) is not NAME=value")
    assert stray.startswith("Line 5 of .env is not")
    assert admins.startswith("VOUCH_ADMINS: '@ann' is not a Slack id")
    assert port.startswith("VOUCH_PORT: Input should be a valid integer")
    assert not re.search("hunter2|swordfish", str(refusal.value))


def test_an_ascii_locale_reads_korean_too(dotenv):
    dotenv.write_text(CLEAN, encoding="utf-8")
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    program = (
        "from infra.config.environment import *; print(ascii(load_settings().sensitive_topics))"
    )
    printed = subprocess.check_output([sys.executable, "-c", program], env=os.environ | ascii_only)
    assert printed.decode().strip() == ascii(MEANT.sensitive_topics)


def test_a_huge_file_is_refused(dotenv):
    dotenv.write_text("#" * 2_000_000)
    _, [problem] = read_settings()
    assert "over 1 MB" in problem.advice


@pytest.mark.parametrize(
    ("typed", "nearest"),
    [
        ("VOUCH_APROVERS", "VOUCH_APPROVERS"),
        ("vouch_admins", "VOUCH_ADMINS"),
        ("VOUCH_DATABASE_URL", "DATABASE_URL"),
    ],
)
def test_a_misspelt_variable_gets_the_nearest_name(typed, nearest):
    environment = {typed: "x", "VOUCH_PORT": "1", "PATH": "/bin"}
    assert misspellings(environment) == [f"{typed} is not a setting. Did you mean {nearest}?"]


def test_the_example_copied_unchanged_sets_nothing(dotenv):
    dotenv.write_text(EXAMPLE, encoding="utf-8")
    assert load_settings().model_fields_set == set()
    assert read_dotenv(dotenv) == ({}, [])


def test_libraries_are_told_to_send_no_telemetry():
    os.environ.pop("ORT_DISABLE_TELEMETRY", None)
    load_settings()
    assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"


def test_the_example_shows_every_setting_with_its_real_default(dotenv):
    uncommented = re.sub(r"(?m)^# (?=[A-Z_]+=)", "", EXAMPLE)
    assert set(re.findall(r"(?m)^(\w+)=", uncommented)) >= VARIABLES.keys()
    dotenv.write_text(uncommented, encoding="utf-8")
    assert load_settings().model_dump() == Settings().model_dump()
