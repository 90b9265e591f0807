# A server and two workers on PostgreSQL and SeaweedFS. See docs/operations.md.
name: donegate

configs:
  donegate:
    # Add your targets here, and the variables that they name to `environment` below.
    content: |
      database_url_env = "DONEGATE_DATABASE_URL"
      evidence_url = "s3://evidence"

      [evidence]
      s3_endpoint = "http://s3:8333"

      [server]
      public_url = "${DONEGATE_PUBLIC_URL:-http://127.0.0.1:8642}"

x-s3-keys: &s3-keys
  AWS_ACCESS_KEY_ID: donegate
  AWS_SECRET_ACCESS_KEY: ${S3_SECRET:?set S3_SECRET, as by openssl rand -hex 24}

x-gate: &gate
  build: .
  restart: unless-stopped
  stop_grace_period: 1m
  shm_size: 1gb
  configs:
    - {source: donegate, target: /gate/donegate.toml}
  volumes:
    - approved:/gate/approved
  environment:
    <<: *s3-keys
    DONEGATE_DATABASE_URL: postgresql://donegate@postgres/donegate
    PGPASSWORD: &password ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD, as by openssl rand -hex 24}
  depends_on:
    postgres: {condition: service_healthy}
    s3: {condition: service_healthy}

services:
  server:
    <<: *gate
    ports:
      - 127.0.0.1:8642:8642
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8642/healthz')"]
      interval: 10s

  worker:
    <<: *gate
    command: [worker]
    deploy:
      replicas: 2

  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: donegate
      POSTGRES_PASSWORD: *password
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, donegate]
      interval: 2s
      retries: 30

  s3:
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    # Only the S3 port asks for keys, so the others stay on loopback.
    command: server -dir=/data -ip=127.0.0.1 -ip.bind=127.0.0.1 -s3 -s3.ip.bind=0.0.0.0
    environment: *s3-keys
    volumes:
      - evidence:/data
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8333/healthz"]
      interval: 2s
      retries: 30

volumes:
  approved:
  database:
  evidence:
