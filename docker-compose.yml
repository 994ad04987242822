# A lab server. Put POSTGRES_PASSWORD in a .env file first; docs/deployment.md has the rest.

x-cryobake: &cryobake
  build: .
  init: true
  restart: unless-stopped
  environment:
    CRYOBAKE_DATABASE_URL: postgresql://cryobake:${POSTGRES_PASSWORD:?choose one of letters and digits}@postgres/cryobake
    CRYOBAKE_BROKER_URL: redis://redis/0
    CRYOBAKE_ADMIN_TOKEN: ${CRYOBAKE_ADMIN_TOKEN:-}
    CRYOBAKE_PUBLIC_URL: ${CRYOBAKE_PUBLIC_URL:-}
    CRYOBAKE_ROOT_PATH: ${CRYOBAKE_ROOT_PATH:-}
    CRYOBAKE_DATA_ROOTS: ${CRYOBAKE_DATA_ROOTS:-}
  volumes:
    - data:/data
  depends_on:
    postgres:
      condition: service_healthy
    redis:
      condition: service_healthy

services:
  api:
    <<: *cryobake
    command: [cryobake, serve, --host, 0.0.0.0, --port, "8000"]
    ports:
      - 127.0.0.1:8000:8000
    healthcheck:
      test: [CMD, python, -c, "import httpx; httpx.get('http://127.0.0.1:8000/ready').raise_for_status()"]
      interval: 15s
      start_period: 30s

  worker:
    <<: *cryobake
    command: [cryobake, worker]
    healthcheck:
      test: [CMD, cryobake, admin, check]
      interval: 60s
      start_period: 30s

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: cryobake
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose one of letters and digits}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, cryobake]
      interval: 5s

  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, ""] # it holds nothing that the database does not
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

volumes:
  data:
  database:
