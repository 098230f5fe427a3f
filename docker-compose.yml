# Label Studio, the backend and the workers, on this machine's loopback. See docs/deployment.md.

x-terraloop: &terraloop
  build: .
  restart: unless-stopped
  init: true
  volumes:
    - campaign:/campaign
    - ${IMAGERY:?set IMAGERY to the folder that holds your imagery}:/imagery:ro
  environment:
    LABEL_STUDIO_URL: http://label-studio:8080
    LABEL_STUDIO_API_KEY: ${STUDIO_TOKEN:?set STUDIO_TOKEN to 40 random hex digits}
    TERRALOOP_SERVER__HOST: 0.0.0.0
    TERRALOOP_SERVER__BACKEND_URL: http://127.0.0.1:9090
    TERRALOOP_SERVER__WEBHOOK_URL: http://backend.internal:9090
    TERRALOOP_SERVER__STUDIO_URL: http://127.0.0.1:8080
    HF_HOME: /campaign/private/hub

services:
  label-studio:
    image: heartexlabs/label-studio:1.23.2
    command: label-studio start --no-browser --enable-legacy-api-token
    restart: unless-stopped
    ports: ["127.0.0.1:8080:8080"]
    volumes: ["label-studio:/label-studio/data"]
    environment:
      LABEL_STUDIO_HOST: http://127.0.0.1:8080
      LABEL_STUDIO_USERNAME: admin@example.com
      LABEL_STUDIO_PASSWORD: ${STUDIO_PASSWORD:?set STUDIO_PASSWORD to a password for the owner}
      LABEL_STUDIO_USER_TOKEN: ${STUDIO_TOKEN:?}
      DISABLE_SIGNUP_WITHOUT_LINK: "true"
      SSRF_PROTECTION_ENABLED: "false" # It would refuse a webhook to the backend.
      ML_BLOCK_LOCAL_IP: "false"
      COLLECT_ANALYTICS: "false"
      LATEST_VERSION_CHECK: "false"
      FEATURE_FLAGS_OFFLINE: "true"
      SENTRY_DSN: ""
      FRONTEND_SENTRY_DSN: ""
      https_proxy: off://off # Its tips have no switch.

  backend:
    <<: *terraloop
    command: serve --port 9090
    ports: ["127.0.0.1:9090:9090"]
    networks:
      default:
        aliases: [backend.internal] # Label Studio refuses a webhook's host if it has no dot.

  worker:
    <<: *terraloop
    command: worker
    depends_on: [backend, label-studio]

volumes:
  campaign:
  label-studio:
