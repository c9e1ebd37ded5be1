"""What /metrics reports. Counters are per process; most gauges are read from Postgres."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram

REGISTRY = CollectorRegistry()
_SECONDS = (0.05, 0.1, 0.25, 0.5, 1, 2, 4, 8, 15, 30, 60, 120)

TURNS = Counter("vouch_turns", "Turns ended", ["outcome"], registry=REGISTRY)
DECISIONS = Counter(
    "vouch_decisions", "Requests decided", ["action", "decision"], registry=REGISTRY
)
TOKENS = Counter("vouch_tokens", "Model tokens used", ["direction"], registry=REGISTRY)
FAILURES = Counter("vouch_failures", "Failures of outside services", ["service"], registry=REGISTRY)
# Prometheus sees no increase in a series that first appears at 1, so an alert would miss it.
TURNS.labels("failure")
for _service in ("slack", "model", "search", "code", "postgres", "chroma", "embeddings"):
    FAILURES.labels(_service)

RUN_SECONDS = Histogram(
    "vouch_run_seconds",
    "A graph's run, up to a reply or a card",
    buckets=_SECONDS,
    registry=REGISTRY,
)
INTAKE_SECONDS = Histogram(
    "vouch_intake_seconds", "Storing an event before its ack", buckets=_SECONDS, registry=REGISTRY
)

QUEUE_DEPTH = Gauge("vouch_queue_depth", "Jobs that are due", registry=REGISTRY)
QUEUE_AGE = Gauge("vouch_queue_age_seconds", "The oldest due job's wait", registry=REGISTRY)
OPEN_CARDS = Gauge("vouch_open_cards", "Requests that wait for a decision", registry=REGISTRY)
UNDELIVERED = Gauge("vouch_undelivered_posts", "Posts that Slack has not taken", registry=REGISTRY)
WAITING_FOR_READER = Gauge(
    "vouch_waiting_for_reader", "Turns whose attachments wait in this process", registry=REGISTRY
)
FROM_POSTGRES = (QUEUE_DEPTH, QUEUE_AGE, OPEN_CARDS, UNDELIVERED)
