import asyncio
from datetime import date
from types import SimpleNamespace

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from langchain_tavily import TavilySearch

from infra.approvals.results import SearchResult
from infra.approvals.tool import ToolFailure
from infra.config.settings import Settings
from infra.tools import websearch
from infra.tools.tavily import account, results
from infra.tools.websearch import open_web_search


@pytest.fixture
async def tavily():
    service, over = SimpleNamespace(requests=[], response=None), asyncio.Event()

    async def search(request):
        service.requests.append((request.headers["Authorization"], await request.json()))
        if service.response is None:
            await over.wait()
            return web.Response()
        return service.response

    app = web.Application()
    app.router.add_post("/search", search)
    async with TestServer(app) as server:
        settings = Settings(tavily_api_key="tvly-1", tavily_api_url=str(server.make_url("")))
        service.url = settings.tavily_api_url
        service.tool = open_web_search(settings)
        yield service
        over.set()


async def found(tavily, *entries):
    tavily.response = web.json_response({"results": list(entries)})
    output = await tavily.tool.run("regatta 2031", {})
    return SearchResult.model_validate(output.data).pages


def result(**fields):
    return {"title": "T", "url": "https://a.example/x", "content": "Text", "score": 0.5} | fields


def test_search_is_off_without_a_key_and_its_terms_can_be_replaced():
    assert open_web_search(Settings()) is None
    assert open_web_search(Settings(tavily_api_key="k"), terms="Samples.").spec.terms == "Samples."


async def test_one_run_sends_the_query_once(tavily):
    (page,) = await found(tavily, result(content="Bu\0san", title=None, score=None))

    assert (page.title, page.text) == ("a.example", "Busan")
    assert [(key, body["query"]) for key, body in tavily.requests] == [
        ("Bearer tvly-1", "regatta 2031")
    ]


async def test_no_results_are_an_empty_result(tavily):
    assert await found(tavily) == []


async def test_only_web_addresses_are_kept(tavily):
    urls = ["javascript:alert(1)", "file:///a", "http://[", "https://a.example\\@b.example", None]
    assert await found(tavily, "junk", *(result(url=url) for url in urls)) == []


async def test_dates_are_read_in_either_form(tavily):
    dates = ["2026-03-01T10:00:00Z", "Sun, 01 Mar 2026 10:00:00 GMT", "last week"]
    pages = await found(tavily, *(result(published_date=each) for each in dates))
    assert [page.published for page in pages] == [date(2026, 3, 1), date(2026, 3, 1), None]


@pytest.mark.parametrize(
    ("status", "body", "said"),
    [
        (401, "{}", "TAVILY_API_KEY"),
        (432, "{}", "plan's limit"),
        (500, "{}", "HTTP 500"),
        (200, "<html>", "could not be read"),
        (200, '{"results": 7}', "could not be read"),
    ],
)
async def test_a_failure_is_raised_and_not_retried(tavily, status, body, said):
    tavily.response = web.Response(status=status, text=body)

    with pytest.raises(ToolFailure, match=said):
        await tavily.tool.run("regatta", {})
    assert len(tavily.requests) == 1


async def test_a_silent_service_times_out(tavily, monkeypatch):
    monkeypatch.setattr(websearch, "TIMEOUT_SECONDS", 0.1)
    with pytest.raises(ToolFailure, match="did not answer"):
        await tavily.tool.run("regatta", {})


async def test_dates_are_asked_for_since_tavily_gives_none_unasked(slack):
    slack.web.add_page("tides", "Tides", "Spring tide table.", published=date(2019, 5, 1))
    settings = Settings(tavily_api_key=slack.search_key, tavily_api_url=slack.search_url)

    unasked = await results(TavilySearch(**account(settings)), {"query": "tide table"}, 60)
    output = await open_web_search(settings).run("tide table", {})

    assert "published_date" not in unasked[0]
    assert SearchResult.model_validate(output.data).pages[0].published == date(2019, 5, 1)


async def test_the_proxy_variables_are_honoured(tavily, slack, monkeypatch):
    monkeypatch.setenv("http_proxy", tavily.url)
    monkeypatch.setenv("no_proxy", "")
    tavily.tool = open_web_search(Settings(tavily_api_key="k", tavily_api_url=slack.search_url))

    assert len(await found(tavily, result())) == 1
    assert slack.searches == []
