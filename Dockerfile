# docs/installing.md shows how to run it.
FROM debian:12-slim AS build
RUN apt-get update && apt-get install -y --no-install-recommends make
WORKDIR /src
COPY scripts/setup.sh scripts/
COPY deps/Cargo.toml deps/
RUN scripts/setup.sh
COPY . .
RUN make install PREFIX=/opt/surefoot CMAKE_FLAGS="-DSUREFOOT_TESTS=OFF -DSUREFOOT_BENCHMARKS=OFF"

FROM debian:12-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates curl libgomp1 libsqlite3-0 poppler-utils \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home surefoot \
    && install -d -o surefoot -g surefoot /cache
COPY --from=build /opt/surefoot /usr/local
# A number, so that Kubernetes can see that it is not root.
USER 10001
WORKDIR /home/surefoot
ENV XDG_CACHE_HOME=/cache SUREFOOT_HOST=0.0.0.0
VOLUME /cache
EXPOSE 8080
# The first start pulls the model.
HEALTHCHECK --start-period=10m CMD ["curl", "--fail", "--silent", "--noproxy", "*", "http://127.0.0.1:8080/health"]
ENTRYPOINT ["surefoot"]
CMD ["serve", "ibm-granite/granite-4.0-350m"]
