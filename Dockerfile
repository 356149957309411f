# Behind a mirror, pass pip's settings and CA bundle as secrets. Both are optional:
#   --secret id=pip,src=pip.conf --secret id=ca,src=ca.crt    (with `cert = /run/secrets/ca` in pip.conf)
ARG BASE_IMAGE=docker.io/library/python:3.13-slim

# Extract only the dependency lists, so that other edits to pyproject.toml do not install everything again.
FROM ${BASE_IMAGE} AS requirements
COPY pyproject.toml /
RUN python -c "import tomllib; \
project = tomllib.load(open('/pyproject.toml', 'rb')); \
print(*project['project']['dependencies'], sep='\n', file=open('/runtime.txt', 'w')); \
print(*project['build-system']['requires'], sep='\n', file=open('/build.txt', 'w'))"

# The base image's pip installs into the virtual environment, so that the environment needs no pip of its own.
# The root filesystem will be read-only: bytecode is compiled now, in a form that ignores file times.
FROM ${BASE_IMAGE} AS dependencies
COPY --from=requirements /runtime.txt /
COPY constraints.txt /
RUN --mount=type=secret,id=pip,target=/etc/pip.conf --mount=type=secret,id=ca \
    python -m venv --without-pip /opt/keelhold \
    && python -m pip --python /opt/keelhold/bin/python install -q --no-cache-dir --no-compile \
        -c /constraints.txt -r /runtime.txt \
    && python -m compileall -q -j 0 --invalidation-mode unchecked-hash /opt/keelhold/lib

# With the build backend in an earlier layer, a change to the source builds without a network.
FROM ${BASE_IMAGE} AS application
COPY --from=requirements /build.txt /
COPY constraints.txt /
RUN --mount=type=secret,id=pip,target=/etc/pip.conf --mount=type=secret,id=ca \
    python -m venv --without-pip /opt/keelhold \
    && python -m pip install -q --no-cache-dir --root-user-action ignore -c /constraints.txt -r /build.txt
COPY . /src
RUN export PIP_NO_CACHE_DIR=1 PIP_NO_INDEX=1 PIP_NO_DEPS=1 \
    && python -m pip wheel -q --no-build-isolation --wheel-dir /dist /src \
    && python -m pip --python /opt/keelhold/bin/python install --no-compile -c /constraints.txt /dist/*.whl \
    && python -m compileall -q --invalidation-mode unchecked-hash /opt/keelhold/lib

FROM ${BASE_IMAGE}
LABEL org.opencontainers.image.title="Keelhold" \
      org.opencontainers.image.description="A Kubernetes operator for Redis and Valkey" \
      org.opencontainers.image.licenses="Apache-2.0"
# Python's image has no bytecode for the standard library. Compiling it at every start would cost each sidecar 8 MB.
RUN python -m compileall -q -j 0 --invalidation-mode unchecked-hash -x '/(site-packages|test|tests|idlelib)/' \
        "$(python -c 'import sysconfig; print(sysconfig.get_path("stdlib"))')"
ENV PATH=/opt/keelhold/bin:$PATH PYTHONUNBUFFERED=1
# Numeric, so that the kubelet can verify runAsNonRoot. Any other uid works as well.
USER 65532:65532
ENTRYPOINT ["keelhold"]
CMD ["run"]
# The layer that changes most comes last.
COPY --from=dependencies /opt/keelhold /opt/keelhold
COPY --from=application /opt/keelhold /opt/keelhold
