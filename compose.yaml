# Set MEMORYHUB_SECRET_KEY and POSTGRES_PASSWORD in .env. The password goes into a URL,
# so use letters and digits.
x-memoryhub: &memoryhub
  build: .
  init: true
  restart: unless-stopped
  env_file: [{ path: .env, required: false }]
  # These win over .env, whose paths and addresses are the host's.
  environment:
    MEMORYHUB_HOME: /data/home
    HF_HOME: /data/models
    DATABASE_URL: postgresql://memoryhub:${POSTGRES_PASSWORD:?}@postgres/memoryhub
    REDIS_URL: redis://redis:6379
    MEMORYHUB_SECRET_KEY: ${MEMORYHUB_SECRET_KEY:?}
    MEMORYHUB_URL: ${MEMORYHUB_URL:-http://localhost:8000}
    MEMORYHUB_ALLOWED_HOSTS: web,${MEMORYHUB_ALLOWED_HOSTS:-}
    MEMORYHUB_QUEUE: redis
    MEMORYHUB_LOG_FORMAT: ${MEMORYHUB_LOG_FORMAT:-json}
  volumes: [memoryhub:/data]
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_started }

services:
  web:
    <<: *memoryhub
    command: [serve, --host, 0.0.0.0, --no-jobs]
    ports: ["127.0.0.1:8000:8000"]
  worker:
    <<: *memoryhub
    command: [worker]
    # The image's check asks the web server, which a worker doesn't run.
    healthcheck: { disable: true }
  postgres:
    image: pgvector/pgvector:pg18
    restart: unless-stopped
    environment:
      POSTGRES_USER: memoryhub
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes: [postgres:/var/lib/postgresql]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=memoryhub]
      interval: 5s
  redis:
    image: redis:8
    restart: unless-stopped
    # Nothing in Redis needs to last, and a snapshot would be beyond an erasure's reach.
    command: [redis-server, --save, ""]

volumes:
  memoryhub:
  postgres:
