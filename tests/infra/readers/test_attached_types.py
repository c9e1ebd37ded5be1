import pytest

from bot.slack.files import attachment


@pytest.mark.parametrize(
    ("name", "mimetype", "read_as"),
    [
        ("Warehouse_plan", "application/vnd.slack-docs", "Warehouse_plan.html"),
        ("Lease v1.2", "application/pdf", "Lease v1.2.pdf"),
        ("run.py", "text/plain", "run.py"),
        ("rates.xlsx", "application/pdf", "rates.xlsx"),
    ],
)
def test_slacks_type_counts_where_a_name_gives_none(name, mimetype, read_as):
    assert attachment({"id": "F1", "name": name, "mimetype": mimetype})["name"] == read_as
