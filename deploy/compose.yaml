# A trial on one machine, published on loopback only. See docs/operating/deploy.md.
name: shiproom-trial

services:
  database:
    image: postgres:16
    environment:
      POSTGRES_USER: mattermost
      POSTGRES_PASSWORD: ${DATABASE_PASSWORD:?set it in deploy/.env}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, mattermost]
      interval: 2s
      retries: 30

  mattermost:
    image: mattermost/mattermost-team-edition:${MATTERMOST_TAG:-latest}
    depends_on:
      database:
        condition: service_healthy
    ports:
      - 127.0.0.1:8065:8065
    environment:
      MM_SQLSETTINGS_DRIVERNAME: postgres
      MM_SQLSETTINGS_DATASOURCE: postgres://mattermost:${DATABASE_PASSWORD}@database/mattermost?sslmode=disable
      MM_SERVICESETTINGS_SITEURL: http://127.0.0.1:8065
      MM_SERVICESETTINGS_ENABLEBOTACCOUNTCREATION: "true"
      # For the admin's token that `shiproom init` uses once.
      MM_SERVICESETTINGS_ENABLEUSERACCESSTOKENS: "true"
      MM_LOGSETTINGS_ENABLEDIAGNOSTICS: "false"
    volumes:
      - mattermost-config:/mattermost/config
      - mattermost-data:/mattermost/data

  # Optional: shiproom installed on the host works just as well.
  shiproom:
    profiles: [shiproom]
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    init: true
    # Each is passed on only if .env or the shell sets it.
    environment:
      - GOOGLE_API_KEY
      - GEMINI_API_KEY
      - GOOGLE_GENAI_USE_VERTEXAI
      - GOOGLE_GENAI_USE_ENTERPRISE
      - GOOGLE_CLOUD_PROJECT
      - GOOGLE_CLOUD_LOCATION
      - GOOGLE_APPLICATION_CREDENTIALS
      - ANTHROPIC_API_KEY
      - OPENAI_API_KEY
      - OPENAI_BASE_URL
      - SHIPROOM_CODEX_BASE_URL
    # One address then serves both the browser and the agents, so links to rooms work.
    network_mode: service:mattermost
    # Docker's default profiles forbid the namespaces and the fresh /proc that bubblewrap needs.
    security_opt:
      - seccomp=unconfined
      - apparmor=unconfined
      - systempaths=unconfined
      - no-new-privileges:true
    cap_drop: [ALL]
    stop_grace_period: 45s
    volumes:
      - shiproom:/home/shiproom

volumes:
  database:
  mattermost-config:
  mattermost-data:
  shiproom:
