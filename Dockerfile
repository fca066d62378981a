# The Debian package, the runtimes that functions need, and their AWS SDKs.
FROM debian:12-slim AS build
WORKDIR /src
COPY . .
RUN scripts/install-packages build package functions && make deb \
    && build/sluice install-sdks --sdk-dir /opt/sluice/sdk

FROM debian:12-slim
COPY --from=build /opt/sluice /opt/sluice
RUN --mount=from=build,source=/src/build,target=/build \
    apt-get update \
    && apt-get install --yes --no-install-recommends /build/sluice_*.deb ca-certificates curl nodejs python3 \
    && rm -rf /var/lib/apt/lists/*

ENV SLUICE_LISTEN=0.0.0.0:9324 \
    SLUICE_DATA=/var/lib/sluice/data \
    SLUICE_SDK_DIR=/opt/sluice/sdk
USER sluice
VOLUME /var/lib/sluice
EXPOSE 9324
HEALTHCHECK --interval=5s --start-period=1m CMD curl --fail --silent --insecure "http${SLUICE_TLS_CERT:+s}://127.0.0.1:${SLUICE_LISTEN##*:}/health"
ENTRYPOINT ["sluice"]
CMD ["serve"]
