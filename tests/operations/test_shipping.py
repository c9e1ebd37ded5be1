"""The files that describe and package Vouch stay in step with the code."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from bot.ops.manifest import EVENTS_PATH
from bot.ops.server import create_server
from infra import limits
from scripts.reference import generated

CHECKOUT = Path(__file__).parents[2]
OURS = ("bot", "graphs", "infra")
# psycopg, pydantic and Monty choose the versions of these.
PARTS_OF_OTHERS = {"psycopg-pool", "pydantic-core", "pydantic-monty-client"}


def read(name):
    return (CHECKOUT / name).read_text(encoding="utf-8")


PROJECT = tomllib.loads(read("pyproject.toml"))["project"]
PINS = dict(re.findall(r"(?m)^([\w.-]+)==(\S+)", read("constraints.txt")))


def names(requirements):
    return {canonicalize_name(Requirement(each).name) for each in requirements}


def imported_modules():
    for path in (path for package in OURS for path in (CHECKOUT / package).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield node.module


def test_the_example_and_the_reference_are_current():
    for path, text in generated().items():
        assert path.read_text(encoding="utf-8") == text, "Run python -m scripts.reference"


def test_the_reference_has_every_fixed_limit_and_endpoint():
    described = set(re.findall(r"\blimits\.([A-Z_]+)", read("scripts/bounds.py")))
    assert {name for name in vars(limits) if name.isupper()} - described == {"MEGABYTE"}
    served = {resource.canonical for resource in create_server(None, {}).router.resources()}
    listed = re.findall(r"\| `(?:GET|POST) (\S+)`", read("docs/reference.md"))
    assert set(listed) == served | {EVENTS_PATH}


def test_what_is_imported_is_declared_and_what_is_declared_is_used():
    modules = {name.partition(".")[0] for name in imported_modules()}
    providers = packages_distributions()
    imported = [
        names(providers.get(module, [module]))
        for module in modules - {*OURS, *sys.stdlib_module_names}
    ]
    extras = PROJECT["optional-dependencies"]
    required = names(PROJECT["dependencies"])
    available = required | names([*extras["charts"], *extras["monty"]]) | PARTS_OF_OTHERS
    assert [each for each in imported if not each & available] == []
    assert required <= set().union(*imported)


def test_dependencies_are_bounded_and_pinned_within_their_bounds_without_torch():
    extras = PROJECT["optional-dependencies"]
    for each in map(Requirement, [*PROJECT["dependencies"], *extras["charts"], *extras["monty"]]):
        assert {bound.operator for bound in each.specifier} == {">=", "<"}, each
        assert PINS[canonicalize_name(each.name)] in each.specifier, each
    assert "torch" not in PINS
    assert "://" not in read("constraints.txt")


def test_compose_keeps_the_stores_private_and_can_scale_the_bot():
    compose = yaml.safe_load(read("compose.yaml"))
    bot, postgres, chroma = (compose["services"][name] for name in ("vouch", "postgres", "chroma"))
    for store in (postgres, chroma):
        assert "ports" not in store
        assert {"volumes", "healthcheck"} <= store.keys()
        assert all(compose["networks"][name]["internal"] for name in store["networks"])
    assert chroma["image"].endswith(f":{PINS['chromadb']}")
    assert not {"container_name", "privileged", "cap_add"} & bot.keys()
    assert all("::" in port for port in bot["ports"])


def test_every_link_in_the_manual_leads_somewhere():
    for page in [*CHECKOUT.glob("*.md"), *CHECKOUT.glob("docs/**/*.md")]:
        prose = re.sub(r"(?s)```.*?```|`[^`]*`", "", page.read_text("utf-8"))
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            headings = re.findall(r"(?m)^#+ (.+)", target.read_text("utf-8")) if anchor else [""]
            anchors = [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
            assert anchor in anchors, (page.name, path, anchor)
