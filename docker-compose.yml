# A team's deployment, published on this machine's loopback. See docs/deployment.md.

x-service: &service
  restart: unless-stopped
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: local
    options: {max-size: 5m, max-file: "4"}

x-health: &health
  interval: 10s
  timeout: 10s
  retries: 6
  start_period: 5m # Label Studio's first start runs hundreds of migrations.

x-terraloop: &terraloop
  <<: *service
  build: .
  init: true
  volumes:
    - campaign:/campaign
    - ${IMAGERY:?set IMAGERY to the folder that holds your imagery}:/imagery:ro
  environment:
    LABEL_STUDIO_URL: http://label-studio:8080
    LABEL_STUDIO_API_KEY: ${STUDIO_TOKEN:?set STUDIO_TOKEN to 40 random hex digits}
    TERRALOOP_DATABASE_URL: postgresql://terraloop:${DATABASE_PASSWORD:?set DATABASE_PASSWORD to random hex digits}@postgres:5432/terraloop
    TERRALOOP_REDIS_URL: redis://:${REDIS_PASSWORD:?set REDIS_PASSWORD to random hex digits}@redis:6379/0
    TERRALOOP_SERVER__HOST: 0.0.0.0
    TERRALOOP_SERVER__BACKEND_URL: ${BACKEND_URL:-http://127.0.0.1:9090}
    TERRALOOP_SERVER__WEBHOOK_URL: http://backend.internal:9090
    TERRALOOP_SERVER__STUDIO_URL: ${STUDIO_URL:-http://127.0.0.1:8080}
    HF_HOME: /campaign/private/hub

x-worker: &worker
  <<: *terraloop
  command: worker
  healthcheck:
    <<: *health
    test: [CMD, terraloop, worker, --check]
    interval: 30s
  depends_on:
    backend: {condition: service_healthy}
    label-studio: {condition: service_healthy}

services:
  postgres:
    <<: *service
    image: postgres:17
    shm_size: 256m
    volumes: ["postgres:/var/lib/postgresql/data"]
    configs:
      - {source: databases, target: /docker-entrypoint-initdb.d/databases.sql}
    environment:
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD to random hex digits}
      DATABASE_PASSWORD: ${DATABASE_PASSWORD:?}
      STUDIO_DATABASE_PASSWORD: ${STUDIO_DATABASE_PASSWORD:?set STUDIO_DATABASE_PASSWORD to random hex digits}
    healthcheck:
      <<: *health
      # Over TCP, which is closed while the databases are being made.
      test: [CMD, pg_isready, --host=127.0.0.1, --port=5432, --username=postgres]

  redis:
    <<: *service
    image: redis:7.2
    # Nothing is saved, since every job finds its work in the database.
    command: redis-server --bind 0.0.0.0 --port 6379 --save "" --requirepass ${REDIS_PASSWORD:?}
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?}
    healthcheck:
      <<: *health
      test: [CMD, redis-cli, -e, -p, "6379", ping]

  label-studio:
    <<: *service
    image: heartexlabs/label-studio:1.23.2
    command: label-studio start --no-browser --enable-legacy-api-token --internal-host 0.0.0.0 --port 8080
    ports: ["127.0.0.1:8080:8080"]
    volumes: ["label-studio:/label-studio/data"]
    environment:
      LABEL_STUDIO_BASE_DATA_DIR: /label-studio/data
      LABEL_STUDIO_HOST: ${STUDIO_URL:-http://127.0.0.1:8080}
      CSRF_TRUSTED_ORIGINS: ${STUDIO_URL:-http://127.0.0.1:8080}
      SESSION_COOKIE_SECURE: ${HTTPS:-0}
      LABEL_STUDIO_USERNAME: admin@example.com
      LABEL_STUDIO_PASSWORD: ${STUDIO_PASSWORD:?set STUDIO_PASSWORD to a password for the owner}
      LABEL_STUDIO_USER_TOKEN: ${STUDIO_TOKEN:?}
      SECRET_KEY: ${STUDIO_SECRET:?set STUDIO_SECRET to random hex digits}
      DJANGO_DB: default
      POSTGRE_HOST: postgres
      POSTGRE_PORT: "5432"
      POSTGRE_NAME: studio
      POSTGRE_USER: studio
      POSTGRE_PASSWORD: ${STUDIO_DATABASE_PASSWORD:?}
      DISABLE_SIGNUP_WITHOUT_LINK: "true"
      SSRF_PROTECTION_ENABLED: "false" # It would refuse a webhook to the backend.
      ML_BLOCK_LOCAL_IP: "false"
      LABEL_STUDIO_DEBUG: "false"
      JSON_LOG: "true"
      COLLECT_ANALYTICS: "false"
      LATEST_VERSION_CHECK: "false"
      FEATURE_FLAGS_OFFLINE: "true"
      SENTRY_DSN: ""
      FRONTEND_SENTRY_DSN: ""
      https_proxy: off://off # Its tips have no switch.
    healthcheck:
      <<: *health
      test: [CMD, python3, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8080/health')"]
    depends_on:
      postgres: {condition: service_healthy}

  backend:
    <<: *terraloop
    command: serve --port 9090
    ports: ["127.0.0.1:9090:9090"]
    networks:
      default:
        aliases: [backend.internal] # Label Studio refuses a webhook's host if it has no dot.
    healthcheck:
      <<: *health
      test: [CMD, python3, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:9090/health')"]
    depends_on:
      postgres: {condition: service_healthy}
      redis: {condition: service_healthy}

  worker: *worker

  gpu-worker:
    <<: *worker
    profiles: [gpu]
    build:
      context: .
      args: {TORCH_INDEX: "https://pypi.org/simple"}
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]

configs:
  # Each has a user of its own, so that Label Studio cannot read the gold.
  databases:
    content: |
      \getenv ours DATABASE_PASSWORD
      \getenv theirs STUDIO_DATABASE_PASSWORD
      CREATE USER terraloop PASSWORD :'ours';
      CREATE USER studio PASSWORD :'theirs';
      CREATE DATABASE terraloop OWNER terraloop;
      CREATE DATABASE studio OWNER studio;
      REVOKE CONNECT ON DATABASE terraloop, studio FROM PUBLIC;

volumes:
  campaign:
  label-studio:
  postgres:
