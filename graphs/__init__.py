"""The assistant as LangGraph graphs. Knows nothing of Slack."""

import infra  # noqa: F401 (it keeps this package's old import paths working too)
