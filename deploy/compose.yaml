# One base into a PostgreSQL of its own. Put the variables in deploy/.env.
name: onecdc

services:
  onecdc:
    build: ..
    restart: unless-stopped
    # On SIGTERM it waits for 1C to answer a selection in progress.
    stop_grace_period: 15m
    depends_on:
      postgres:
        condition: service_healthy
    environment:
      ONECDC_ODATA_URL: ${ONECDC_ODATA_URL:?the address of the base}
      ONECDC_ODATA_USER: ${ONECDC_ODATA_USER:-}
      ONECDC_ODATA_PASSWORD: ${ONECDC_ODATA_PASSWORD:-}
      ONECDC_EXCHANGE_NAME: ${ONECDC_EXCHANGE_NAME:?the exchange plan}
      ONECDC_QUEUE_GUID: ${ONECDC_QUEUE_GUID:?the key of its node}
      ONECDC_DB_URL: postgres://onecdc@postgres/onecdc
      ONECDC_DB_SCHEMA: ${ONECDC_DB_SCHEMA:-trade}
      PGPASSWORD: ${POSTGRES_PASSWORD:?a password for the database}
      # `load_hours` and the times on the page are in this zone.
      TZ: ${TZ:-UTC}
      ONECDC_MONITOR: 0.0.0.0:8642
      ONECDC_MONITOR_TOKEN: ${ONECDC_MONITOR_TOKEN:?a token for the monitor}
    ports:
      - 127.0.0.1:8642:8642

  postgres:
    image: postgres:18
    restart: unless-stopped
    shm_size: 256mb
    environment:
      POSTGRES_USER: onecdc
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?a password for the database}
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=onecdc]
      interval: 5s
    ports:
      - 127.0.0.1:5432:5432
    volumes:
      - postgres:/var/lib/postgresql

volumes:
  postgres:
