# The Debian package, the runtimes that functions need, and their AWS SDKs.
FROM debian:12-slim AS build
WORKDIR /src
COPY . .
RUN scripts/install-packages build package functions && make deb \
    && build/sluice install-sdks --sdk-dir /opt/sluice/sdk

FROM debian:12-slim
COPY --from=build /opt/sluice /opt/sluice
# The user's number is fixed, for volumes and for Kubernetes' runAsNonRoot.
# Versions are not pinned, since Debian's mirrors keep only the latest.
# hadolint ignore=DL3008
RUN --mount=from=build,source=/src/build,target=/build \
    groupadd --system --gid 932 sluice \
    && useradd --system --uid 932 --gid 932 --home-dir /var/lib/sluice --shell /usr/sbin/nologin sluice \
    && install --directory --owner sluice --group sluice /var/lib/sluice \
    && apt-get update \
    && apt-get install --yes --no-install-recommends /build/sluice_*.deb ca-certificates curl nodejs python3 \
    && rm -rf /var/lib/apt/lists/*

ENV SLUICE_LISTEN=0.0.0.0:9324 \
    SLUICE_DATA=/var/lib/sluice/data \
    SLUICE_SDK_DIR=/opt/sluice/sdk
USER 932:932
VOLUME /var/lib/sluice
EXPOSE 9324
HEALTHCHECK --interval=5s --start-period=1m \
    CMD ["sh", "-c", "curl --fail --silent --insecure http${SLUICE_TLS_CERT:+s}://127.0.0.1:${SLUICE_LISTEN##*:}/health"]
ENTRYPOINT ["sluice"]
CMD ["serve"]
