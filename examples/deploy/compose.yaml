# Two replicas behind nginx, at http://localhost:8080/mcp. See docs/deployment.md.
x-gateway: &gateway
  build: { context: ../.., dockerfile: examples/deploy/Dockerfile }
  environment:
    TEAM_TOKEN: ${TEAM_TOKEN:?a random token of 32 characters or more}
    RUSHLIGHT_KEY: ${RUSHLIGHT_KEY:?a random key of 32 characters or more}
    PUBLIC_URL: http://localhost:8080/mcp
    STORE_URL: valkey://store:6379
  depends_on: [store]
  init: true
  restart: unless-stopped
  stop_grace_period: 20s # More than http.lame_duck_seconds and http.shutdown_seconds together.

services:
  gateway-a: *gateway
  gateway-b: *gateway

  store:
    image: valkey/valkey:9
    # Evicting one key and keeping another could let a spent approval be used again.
    command: [valkey-server, --appendonly, "yes", --maxmemory, 1gb, --maxmemory-policy, noeviction]
    volumes: ["store:/data"]
    restart: unless-stopped

  proxy:
    image: nginx:stable
    ports: ["127.0.0.1:8080:8080"]
    volumes: ["./nginx.conf:/etc/nginx/conf.d/default.conf:ro"]
    depends_on:
      gateway-a: { condition: service_healthy }
      gateway-b: { condition: service_healthy }
    restart: unless-stopped

volumes:
  store:
