# From the root of the repository: docker build -f examples/deploy/Dockerfile .
FROM python:3.13-slim AS build
COPY pyproject.toml README.md /source/
COPY catalogue /source/catalogue
COPY gateway /source/gateway
COPY policies /source/policies
RUN python -m venv /opt/rushlight && /opt/rushlight/bin/pip install --no-cache-dir "/source[all]"

FROM python:3.13-slim
COPY --from=build /opt/rushlight /opt/rushlight
RUN useradd --uid 10001 --create-home rushlight
USER 10001
ENV PATH=/opt/rushlight/bin:$PATH \
    RUSHLIGHT_CACHE_DIR=/home/rushlight/cache \
    HF_HOME=/home/rushlight/models
WORKDIR /app
COPY examples/deploy/rushlight.toml examples/deploy/shop.yaml ./

# Fetches the model and builds the index. The configuration needs its variables to be set, but
# indexing uses none of them, so no real secret enters the image.
RUN TEAM_TOKEN=a-token-for-the-build-step-alone-0 RUSHLIGHT_KEY=a-key-for-the-build-step-alone-000 \
    PUBLIC_URL=http://localhost/mcp STORE_URL=valkey://localhost rushlight index
ENV HF_HUB_OFFLINE=1

EXPOSE 8080
HEALTHCHECK --interval=5s --start-period=30s \
    CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8080/readyz')"]
CMD ["rushlight", "stream", "--host", "0.0.0.0"]
