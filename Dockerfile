# See docs/containers.md
ARG BASE=debian:trixie-slim

FROM $BASE AS runtime
ARG DEBIAN_FRONTEND=noninteractive
# bubblewrap isolates notebooks, and SQL Server's driver needs the three libraries.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends \
        bubblewrap ca-certificates libgssapi-krb5-2 libkrb5-3 libltdl7 python3 tini \
    && rm -rf /var/lib/apt/lists/*

FROM runtime AS build
ARG DEBIAN_FRONTEND=noninteractive
RUN apt-get update && apt-get install --yes --no-install-recommends python3-venv
ARG EXTRAS=azure,postgres,sqlserver,sso
COPY . /source
RUN python3 -m venv /opt/headrace \
    && /opt/headrace/bin/pip install --no-cache-dir --constraint /source/constraints.txt "/source[$EXTRAS]"

FROM runtime
COPY --from=build /opt/headrace /opt/headrace
RUN groupadd --gid 10001 headrace \
    && useradd --uid 10001 --gid 10001 --home-dir /var/lib/headrace --no-create-home headrace \
    && install --directory --owner headrace --group headrace --mode 700 /var/lib/headrace
ENV PATH=/opt/headrace/bin:$PATH HEADRACE_HOME=/var/lib/headrace HEADRACE_HOST=0.0.0.0 LANG=C.UTF-8
# A number, by which Kubernetes can tell that it is not root.
USER 10001:10001
WORKDIR /var/lib/headrace
VOLUME /var/lib/headrace
EXPOSE 8000
HEALTHCHECK --interval=30s --timeout=10s --start-period=5m CMD ["headrace", "health"]
# tini collects what killed activities leave behind.
ENTRYPOINT ["tini", "--", "headrace"]
CMD ["serve"]
