import aiohttp
import pytest
from langchain_tavily import TavilySearch

from infra.localslack.faults import HttpError


@pytest.fixture
def search(slack):
    def search(query, key=slack.search_key):
        tavily = TavilySearch(tavily_api_key=key, api_base_url=slack.search_url)
        return tavily.ainvoke({"query": query})

    return search


@pytest.mark.parametrize(
    ("query", "fact"),
    [
        ("Which harbour hosts the 2031 regatta?", "Gullwing Harbour"),
        ("2031년 등불섬 축제는 어디에서 열리나요?", "달빛항"),
    ],
)
async def test_the_real_client_finds_a_sample_page_that_can_be_read(slack, search, query, fact):
    [result] = (await search(query))["results"]

    assert result["title"].startswith("Sample page: ")
    assert fact in result["content"]
    assert slack.searches == [query]
    async with aiohttp.request("GET", result["url"]) as page:
        assert fact in await page.text()


async def test_an_off_topic_query_finds_nothing(search):
    assert "No search results" in await search("Who won the 2031 chess olympiad?")


async def test_failures_have_tavilys_statuses(slack, search):
    assert "401" in str((await search("regatta", key="tvly-other"))["error"])
    assert "400" in str((await search("x" * 401))["error"])
    slack.faults.add("search", HttpError(432))
    assert "432" in str((await search("regatta"))["error"])
