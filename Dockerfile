FROM python:3.11-slim-bookworm AS base
ENV PATH=/opt/vouch/bin:$PATH \
    XDG_CACHE_HOME=/var/cache \
    PYTHONUNBUFFERED=1


FROM base AS install
WORKDIR /src
COPY . .
# uv is for uvx, which starts MCP servers.
RUN --mount=type=cache,target=/var/cache/pip \
    python -m venv /opt/vouch \
    && /opt/vouch/bin/pip install --constraint constraints.txt ".[charts]" "uv<1"


FROM install AS models
# The local embedder always goes in. These add the multilingual one, or a reranker.
ARG VOUCH_EMBEDDINGS
ARG VOUCH_RERANKER
WORKDIR /
RUN python -c "from infra.config.environment import load_settings; \
from infra.knowledge.embedding.embedders import download_models; \
from infra.config.settings import Settings; \
download_models(Settings()); download_models(load_settings())"


FROM base
# libseccomp is for the Landlock sandbox, which needs no privileges. The font is for Korean charts.
# tesseract reads scans and pictures, and git reads repositories.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends fonts-nanum git libseccomp2 tini \
        tesseract-ocr tesseract-ocr-kor \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home --home-dir /var/lib/vouch vouch
COPY --from=install /opt/vouch /opt/vouch
COPY --from=models --chown=10001:10001 /var/cache/vouch /var/cache/vouch

USER 10001
WORKDIR /var/lib/vouch
# Of /var/cache, only Vouch's folder is writable, and a model may be downloaded later.
ENV HF_HOME=/var/cache/vouch/huggingface \
    VOUCH_DATA_DIR=/var/lib/vouch/data \
    VOUCH_HOST=0.0.0.0 \
    VOUCH_PORT=3000
EXPOSE 3000
HEALTHCHECK --interval=15s --timeout=5s --start-period=60s \
    CMD ["python", "-c", "import http.client, os; c = http.client.HTTPConnection('127.0.0.1', int(os.environ['VOUCH_PORT'])); c.request('GET', '/healthz'); exit(c.getresponse().status != 200)"]
ENTRYPOINT ["tini", "--", "vouch"]
CMD ["serve"]
