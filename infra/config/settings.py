"""Every setting, with its meaning and default. .env.example and the reference follow this file."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from platformdirs import user_data_path
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, SecretStr

from infra import limits

ASKER = "asker"
_PERSON = r"[UWS][A-Z0-9_]+"
# A word in capitals is no id. Only ids of the older length may happen to lack a digit.
CHANNEL_ID = r"[CGD](?:[A-Z]*[0-9_][A-Z0-9_]*|[A-Z]{8})"
TOOL_NAME = r"[A-Za-z0-9_./-]{1,128}"
_ACTION = rf"[A-Za-z0-9_-]+\.(?:\*|{TOOL_NAME})|[a-z_]+"


def _split(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    return tuple(part.strip() for part in value.split(",") if part.strip())


def _ids(pattern: str, advice: str) -> AfterValidator:
    def check(ids: tuple[str, ...]) -> tuple[str, ...]:
        for id in ids:
            if not re.fullmatch(pattern, id):
                raise ValueError(f"{id!r} is not a Slack id. {advice}")
        return ids

    return AfterValidator(check)


def _web_address(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("Write a whole address that starts with http:// or https://.")
    return url.rstrip("/")


def _safe_for_sign_ins(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme != "https" and parts.hostname not in ("localhost", "127.0.0.1", "::1"):
        raise ValueError("Sign-ins need an https:// address, except on this machine.")
    return url


_PEOPLE_ADVICE = "List user ids (U012ABCDE) or group ids (S012ABCDE), separated by commas."
Words = Annotated[tuple[str, ...], BeforeValidator(_split)]
People = Annotated[Words, _ids(_PERSON, _PEOPLE_ADVICE)]
Approvers = Annotated[Words, _ids(f"{_PERSON}|{ASKER}", _PEOPLE_ADVICE)]
Channels = Annotated[Words, _ids(CHANNEL_ID, "List channel ids (C012ABCDE), separated by commas.")]
PeopleOrChannels = Annotated[
    Words, _ids(f"{_PERSON}|{CHANNEL_ID}", "List user, group or channel ids.")
]
Apps = Annotated[Words, _ids(r"[AB][A-Z0-9_]+", "List bot ids (B012ABCDE) or app ids (A012ABCDE).")]
Url = Annotated[str, AfterValidator(_web_address)]
Positive = Annotated[int, Field(gt=0)]
ZeroOrMore = Annotated[int, Field(ge=0)]


class ApproverRule(BaseModel, frozen=True):
    """Who approves one action, in one channel, or both."""

    action: str | None
    channel: str | None
    approvers: Approvers

    @classmethod
    def parse(cls, rule: str) -> Self:
        match = re.fullmatch(rf"({_ACTION})?\s*@?\s*({CHANNEL_ID})?\s*=(.*)", rule.strip())
        if not match or not (match[1] or match[2]):
            raise ValueError(
                f"{rule.strip()!r} is not a rule. Write code=U1,U2; code@C1=S1; C2=asker."
            )
        return cls(action=match[1], channel=match[2], approvers=_split(match[3]))


def _rules(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    return tuple(ApproverRule.parse(rule) for rule in value.split(";") if rule.strip())


def _quorums(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    quorums = {}
    for rule in filter(None, map(str.strip, re.split("[;,]", value))):
        match = re.fullmatch(rf"({_ACTION})\s*=\s*([1-9][0-9]?)", rule)
        if not match or match[1] in quorums:
            raise ValueError(
                f"{rule!r} is not a quorum, or repeats one. Write code=2;tracker.create-ticket=2."
            )
        quorums[match[1]] = int(match[2])
    return tuple(quorums.items())


def _servers_tools(names: tuple[str, ...]) -> tuple[str, ...]:
    for name in names:
        if not re.fullmatch(rf"[A-Za-z0-9_-]+\.{TOOL_NAME}", name):
            raise ValueError(
                f"{name!r} cannot be listed. Name MCP tools one by one, as server.tool. "
                "Searches, links and code always need a card."
            )
    return names


def tokens_in(setting: SecretStr | None) -> dict[str, str]:
    """The tokens of VOUCH_SOURCE_TOKENS, by the prefix that each is for."""
    pairs = (pair.partition("=") for pair in _split(setting.get_secret_value() if setting else ""))
    return {prefix.strip(): token.strip() for prefix, _, token in pairs}


def _check_tokens(setting: SecretStr) -> SecretStr:
    for prefix, token in tokens_in(setting).items():
        if not re.fullmatch(r"https?://[\w.-]+(:\d+)?(/[^\s@]*)? [!-~]+", f"{prefix} {token}"):
            raise ValueError("Write each as https://github.com/acme=TOKEN, separated by commas.")
    return setting


def variable_of(field: str) -> str:
    """Names that other tools know keep their spelling; ours start with VOUCH_."""
    foreign = field.startswith(("slack_", "openai_", "tavily_", "database_", "chroma_"))
    return field.upper() if foreign else f"VOUCH_{field.upper()}"


class Settings(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        alias_generator=variable_of,
        validate_by_name=True,
        use_attribute_docstrings=True,
        hide_input_in_errors=True,
    )

    slack_bot_token: SecretStr | None = None
    """The bot token (xoxb-…), from the app's OAuth & Permissions page."""
    slack_app_token: SecretStr | None = None
    """An app-level token (xapp-…) with connections:write. Turns Socket Mode on."""
    slack_signing_secret: SecretStr | None = None
    """Verifies Slack's requests over HTTP. Needed when there is no app token."""
    slack_api_url: Url = "https://slack.com/api"
    """Where Slack's Web API is."""

    approvers: Approvers = ()
    """Who approves actions: user ids, group ids, or the word asker. Empty means nobody."""
    approver_rules: Annotated[tuple[ApproverRule, ...], BeforeValidator(_rules)] = ()
    """Other approvers by action, channel or both: code=U1,U2; tracker.*@C1=S1; C2=asker."""
    quorum: Annotated[tuple[tuple[str, Positive], ...], BeforeValidator(_quorums)] = ()
    """Different people who must approve, by action: code=2;tracker.*=2. One by default."""
    admins: People = ()
    """Who manages sources and sees usage: user or group ids."""
    experts: People = ()
    """Who is asked when Vouch does not know: user or group ids."""
    self_approval: bool = True
    """With false, nobody decides their own request."""
    approval_ttl: Positive = 86_400
    """Seconds until an open card expires."""
    handoff_ttl: Positive | None = None
    """Seconds that a question waits for an expert. Defaults to three times VOUCH_APPROVAL_TTL."""
    channels: Channels = ()
    """The only channels in which Vouch answers. Empty means all. Direct messages always work."""
    help_channels: Channels = ()
    """Channels in which Vouch answers without being called. It needs a model."""
    language: Literal["en", "ko"] | None = None
    """The language of what a whole channel sees: en or ko. Unset, it follows the asker."""
    workflows: Apps = ()
    """Workflows and apps whose mentions are answered as a member's are: bot or app ids."""
    allowed_outsiders: PeopleOrChannels = ()
    """Guests, outside users and externally shared channels to treat as members."""
    sensitive_topics: Words = ()
    """Topics that go straight to a person, such as legal,refunds."""

    openai_api_key: SecretStr | None = None
    """Lets a model write the answers. With no key and no base URL, Vouch quotes."""
    openai_base_url: Url | None = None
    """An OpenAI-compatible server, with its /v1."""
    model: str = "gpt-5.4-mini"
    """The model that writes."""
    fast_model: str | None = None
    """A cheaper model that checks answers and rates web pages. Defaults to VOUCH_MODEL."""
    models: Words = ()
    """Other models that members may choose in /vouch settings."""
    model_timeout: Positive = 60
    """Seconds that one model call may take."""
    model_concurrency: Positive | None = None
    """Model calls that a process makes at once. Set 1 for Ollama, which would queue the rest past
    their timeout. Unset means no limit."""
    context_tokens: Positive = 6_000
    """About how much source text one model call is given."""
    embeddings: str | None = None
    """local, multilingual, or an OpenAI embedding model. A hosted model is sent every passage.
    Unset means local, unless the index holds hosted vectors already."""
    embedding_requests: Positive = 4
    """Requests that a process sends to a hosted embedder at once, while it indexes."""
    reranker: str | None = None
    """A cross-encoder on Hugging Face, or a folder, that reorders a wider list of passages."""

    tavily_api_key: SecretStr | None = None
    """Turns web search on."""
    tavily_api_url: Url = "https://api.tavily.com"
    """Where Tavily's API is."""
    web_allow: Words = ()
    """Domains that you trust. Their pages rank first."""
    web_deny: Words = ()
    """Domains whose pages are never used."""
    web_max_age_days: Positive = 730
    """For a question about the present, pages dated before this are dropped."""

    mcp_config: Path | None = None
    """A JSON file with mcpServers. Each of their tools becomes an action, named server.tool."""
    tools_without_card: Annotated[Words, AfterValidator(_servers_tools)] = ()
    """MCP tools that run with no approval, such as git.git_log. Read the security page first."""
    public_url: Annotated[Url, AfterValidator(_safe_for_sign_ins)] | None = None
    """Where a browser reaches the HTTP listener. MCP servers that people sign in to need it."""
    token_key: Annotated[SecretStr, Field(min_length=32)] | None = None
    """Encrypts people's tokens for those servers. Make one with: openssl rand -hex 32."""

    sources: Words = ()
    """Folders, files, URLs and connectors' addresses to keep as sources. After each, and a space,
    may come its audience: everyone, mirror, or channel ids."""
    source_allow: Words = ()
    """Folders and private URL prefixes under which admins may add sources from Slack."""
    reindex_interval: ZeroOrMore | None = None
    """Seconds between syncs of a source that has no `every`. Unset, a day for a site and 900 for
    the rest. With 0, folders and sites sync only when asked."""
    crawl_depth: ZeroOrMore = 5
    """How many links deep a site is crawled."""
    crawl_pages: Positive = 2_000
    """The most pages fetched from one site."""
    crawl_seconds: Positive = 1_800
    """The longest that one site is crawled."""

    source_tokens: Annotated[SecretStr, AfterValidator(_check_tokens)] | None = None
    """Tokens for git, each for the addresses under a prefix: https://github.com/acme=TOKEN,…"""
    confluence_url: Url | None = None
    """Your Confluence site, as https://acme.atlassian.net/wiki. Its token goes nowhere else."""
    confluence_email: str | None = None
    """Whose token it is, on Confluence Cloud. Leave it unset for Data Center."""
    confluence_token: SecretStr | None = None
    """An API token on Cloud, or a personal access token on Data Center."""
    confluence_api_url: Url | None = None
    """For a Cloud token with scopes: https://api.atlassian.com/ex/confluence/CLOUD_ID/wiki."""
    notion_token: SecretStr | None = None
    """The secret of an internal Notion integration."""
    notion_api_url: Url = "https://api.notion.com"
    """Where Notion's API is."""
    drive_key_file: Path | None = None
    """The JSON key of a Google service account, with which Drive folders are shared."""
    drive_user: str | None = None
    """The person as whom that account acts, by domain-wide delegation. Usually unset."""
    drive_api_url: Url = "https://www.googleapis.com"
    """Where Google Drive's API is."""

    term_pattern: re.Pattern[str] | None = None
    """A regular expression that each standard term in the glossary must match whole."""
    term_length: Annotated[int, Field(gt=0, le=limits.TERM_LENGTH)] = 60
    """The most characters in a standard term."""

    sandbox: Literal["auto", "bubblewrap", "landlock", "monty", "off"] = "auto"
    """auto, bubblewrap, landlock, monty or off. A named back end never falls back."""
    sandbox_python: Path | None = None
    """The interpreter that runs approved code. Defaults to Vouch's own."""
    sandbox_seconds: Positive = 30
    """How long a program may run."""
    sandbox_memory_mb: Positive = 1_024
    """Memory for each process of a program."""
    sandbox_processes: Positive = 16
    """Processes and threads that a program may have."""
    sandbox_output_kb: Positive = 64
    """How much a program may print."""
    sandbox_disk_mb: Positive = 64
    """How much a program may write."""
    sandbox_concurrency: Positive = 2
    """Programs that one Vouch process runs at once."""

    questions_per_hour: Positive = 2_000
    """Questions that one person may ask in an hour."""
    uncalled_per_hour: Positive = 120
    """Messages of one help channel that may go to the model in an hour. The rest are left alone."""
    open_cards_per_user: Positive = 1_000
    """Requests that one person may have open."""
    attachment_quota_mb: Positive = 1_000
    """Megabytes of attachments that are kept for one person, until their threads are erased."""
    daily_tokens: Positive = 100_000_000
    """Model tokens that the whole workspace may use in a UTC day."""

    database_url: SecretStr | None = None
    """Postgres 14 or later. Unset, Vouch runs its own in the data folder."""
    chroma_url: Url | None = None
    """A Chroma server. Unset, Vouch runs its own in the data folder."""
    chroma_token: SecretStr | None = None
    """Sent to CHROMA_URL with each request, as X-Chroma-Token and as a bearer token."""
    chroma_tenant: str = "default_tenant"
    """The tenant at CHROMA_URL. It must exist."""
    chroma_database: str = "default_database"
    """The database at CHROMA_URL. It must exist."""
    data_dir: Annotated[Path, AfterValidator(lambda path: path.expanduser().resolve())] = Field(
        default_factory=lambda: user_data_path("vouch")
    )
    """Where the embedded servers keep their data. Defaults to vouch in your user data folder."""
    retention_days: ZeroOrMore = 90
    """Idle threads are erased after this many days. 0 keeps them."""
    rewind_turns: Positive = 20
    """How many turns back a rewind reaches. Older checkpoints are pruned."""

    host: str = "127.0.0.1"
    """The address of the HTTP listener."""
    port: Annotated[int, Field(ge=0, le=65_535)] = 3000
    """The port of the HTTP listener."""
    workers: Positive = 16
    """Turns that one process runs at once. Each holds a Postgres connection."""
    log_level: Annotated[
        Literal["debug", "info", "warning", "error"], BeforeValidator(str.lower)
    ] = "info"
    """debug, info, warning or error."""
    log_text: bool = False
    """With true, logs hold questions and the messages of exceptions."""

    @property
    def has_model(self) -> bool:
        return bool(self.openai_api_key or self.openai_base_url)
