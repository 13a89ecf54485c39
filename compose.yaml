# A server, a worker and PostgreSQL. The settings come from a .env file: see docs/team.md.
name: assay

x-assay: &assay
  build: .
  init: true
  restart: unless-stopped
  # Time for calls in flight to finish and be stored.
  stop_grace_period: 30s
  # Every setting in it is passed on. Those under `environment` win.
  env_file:
    - path: .env
      required: false

x-settings: &settings
  # The volume, even if .env names a folder of the host.
  ASSAY_HOME: /data
  ASSAY_DATABASE_URL: postgresql://assay@database/assay
  # Apart from the URL, so that it needs no escaping.
  PGPASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
  ASSAY_SECRET_KEY: ${ASSAY_SECRET_KEY:?set it in .env}
  OPENAI_BASE_URL: ${OPENAI_BASE_URL:-}
  OPENAI_API_KEY: ${OPENAI_API_KEY:-}
  OPENAI_MODEL: ${OPENAI_MODEL:-}

services:
  app:
    <<: *assay
    environment:
      <<: *settings
      ASSAY_PASSWORD: ${ASSAY_PASSWORD:?set it in .env}
      ASSAY_ADMIN_PASSWORD: ${ASSAY_ADMIN_PASSWORD:?set it in .env}
    ports:
      - "${ASSAY_PORT:-8501}:8501"
    volumes:
      - home:/data
    depends_on:
      database:
        condition: service_healthy
    healthcheck:
      # Never through a proxy that .env names.
      test: [CMD, python, -c, "import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:8501/api/v1/health', timeout=8)"]
      interval: 10s
      timeout: 10s
      start_period: 60s

  worker:
    <<: *assay
    command: [worker]
    environment: *settings
    depends_on:
      # The server migrates the database and sets the release that workers must match.
      app:
        condition: service_healthy

  database:
    image: postgres:15
    restart: unless-stopped
    shm_size: 256mb
    environment:
      POSTGRES_USER: assay
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, since the server that sets up a new database listens on its socket alone.
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, assay]
      interval: 5s
      retries: 12

volumes:
  home:
  database:
