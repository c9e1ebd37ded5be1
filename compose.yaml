# Fill in .env, put documents in ./documents, then: docker compose up --build --detach
name: vouch

services:
  vouch:
    build:
      context: .
      args:
        - VOUCH_EMBEDDINGS
        - VOUCH_RERANKER
    env_file: .env
    environment:
      DATABASE_URL: postgresql://vouch@postgres/vouch
      # Outside the address, a password needs no escaping.
      PGPASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}
      CHROMA_URL: http://chroma:8000
      VOUCH_SOURCES: ${VOUCH_SOURCES:-/documents}
      VOUCH_HOST: 0.0.0.0
      VOUCH_PORT: "3000"
      # A company's proxy cannot reach these. Programs differ in which spelling they read.
      NO_PROXY: &direct chroma,host.docker.internal,${NO_PROXY:-${no_proxy:-localhost}}
      no_proxy: *direct
    # In the container, localhost is not the host. A local model is at this name.
    extra_hosts:
      - host.docker.internal:host-gateway
    volumes:
      - ./documents:/documents:ro
      # For the files that VOUCH_MCP_CONFIG and VOUCH_DRIVE_KEY_FILE name.
      - ./config:/config:ro
      # The keyword index, which a new container would otherwise build again.
      - vouch:/var/lib/vouch
    # Docker picks a port for each copy, so --scale vouch=3 works. Slack over HTTP needs a fixed
    # one: set PUBLISH=127.0.0.1:3000:3000 in .env.
    ports:
      - ${PUBLISH:-127.0.0.1::3000}
    networks: [default, stores]
    # Approved programs and git's clones write here. It takes only as much memory as they fill.
    tmpfs:
      - /tmp:size=4g,mode=1777
    cap_drop: [ALL]
    security_opt:
      - no-new-privileges:true
    stop_grace_period: 20s
    restart: unless-stopped
    depends_on:
      postgres:
        condition: service_healthy
      chroma:
        condition: service_healthy

  postgres:
    image: postgres:17
    # Parallel queries and vacuums need more than Docker's 64 MB.
    shm_size: 512m
    command:
      - postgres
      # Enough for ten copies of the bot.
      - --max_connections=400
      # A failed statement or row may hold what someone asked.
      - --log_min_error_statement=panic
      - --log_error_verbosity=terse
    environment:
      POSTGRES_USER: vouch
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}
    volumes:
      - postgres:/var/lib/postgresql/data
    networks: [stores]
    healthcheck:
      # Over TCP, since the server that sets up a new volume answers on the socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=vouch]
      interval: 5s
      start_period: 30s
    restart: unless-stopped

  chroma:
    image: chromadb/chroma:1.5.9
    volumes:
      - chroma:/data
    networks: [stores]
    healthcheck:
      test: [CMD, bash, -c, ": > /dev/tcp/127.0.0.1/8000"]
      interval: 5s
      start_period: 30s
    restart: unless-stopped

networks:
  # Chroma has no authentication, so only the bot reaches the stores.
  stores:
    internal: true

volumes:
  vouch:
  postgres:
  chroma:
