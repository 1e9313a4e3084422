# PostgreSQL, the web server and two clusters. See docs/containers.md
name: headrace

x-headrace: &headrace
  image: headrace
  pull_policy: never
  restart: unless-stopped
  # Longer than HEADRACE_SHUTDOWN_GRACE_SECONDS
  stop_grace_period: 30s
  env_file: .env
  environment:
    DATABASE_URL: postgres://headrace:${POSTGRES_PASSWORD:?Set it in .env}@database/headrace
  volumes:
    - home:/var/lib/headrace
  cap_drop: [ALL]
  security_opt: ["no-new-privileges"]
  depends_on:
    database:
      condition: service_healthy

services:
  database:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: headrace
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it in .env}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # By TCP, since the server that sets the database up listens on its socket alone.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, headrace]
      interval: 5s
      start_period: 1m

  web:
    <<: *headrace
    command: [web]
    ports:
      - 127.0.0.1:8000:8000

  cluster:
    <<: *headrace
    command: [qcluster]
    deploy:
      replicas: 2

volumes:
  database:
  home:
