# Sluice for an application under development:
#   export SLUICE_SECRET_ACCESS_KEY=$(openssl rand -hex 20)
#   docker compose up
# Other services here reach it at http://sluice:9324, and this machine at http://127.0.0.1:9324.
services:
  sluice:
    build: ../..
    environment:
      SLUICE_ACCESS_KEY_ID: sluice
      SLUICE_SECRET_ACCESS_KEY: ${SLUICE_SECRET_ACCESS_KEY:?choose a secret for the root key}
      SLUICE_CONFIG: /etc/sluice/sluice.yaml
    ports:
      - 127.0.0.1:9324:9324
    volumes:
      - data:/var/lib/sluice
      - ./queues.yaml:/etc/sluice/sluice.yaml:ro
    init: true
    stop_grace_period: 5m # workers finish their jobs first
    restart: unless-stopped

volumes:
  data:
