"""The one retry helper: how often it calls, and how long it pauses."""

import asyncio

import pytest

from infra.retry import retry, retry_after


@pytest.fixture
def pauses(monkeypatch):
    slept, sleep = [], asyncio.sleep
    monkeypatch.setattr(asyncio, "sleep", lambda seconds: slept.append(seconds) or sleep(0))
    return slept


def failing_with(*errors):
    left = [*errors]

    async def call():
        if left:
            raise left.pop(0)
        return "done"

    return lambda: call()


async def test_pauses_double_unless_one_is_asked_for_and_are_capped(pauses):
    call = failing_with(OSError(None), OSError(None), OSError(0), OSError(99))
    result = await retry(call, tries=5, when=bool, pause_asked=lambda error: error.args[0])
    assert (result, pauses) == ("done", [0.5, 1, 0, 10])


@pytest.mark.parametrize(
    ("errors", "retries"),
    [([OSError(), OSError()], 1), ([ValueError()], 0), ([asyncio.CancelledError()], 0)],
)
async def test_the_last_try_a_lasting_error_and_a_cancellation_are_raised(pauses, errors, retries):
    with pytest.raises(type(errors[-1])) as raised:
        await retry(
            failing_with(*errors), tries=2, when=lambda error: type(error) is not ValueError
        )
    assert raised.value is errors[-1]
    assert len(pauses) == retries


@pytest.mark.parametrize(("header", "seconds"), [("7", 7), ("0", 0), ("soon", None), ("", None)])
def test_retry_after_is_read_as_seconds(header, seconds):
    assert retry_after({"Retry-After": header}) == seconds
