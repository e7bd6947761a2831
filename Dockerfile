# The base names its Debian release, since the packages below and Python's version belong to it.
# Nothing here needs BuildKit.
FROM debian:trixie-slim AS base
RUN apt-get update \
 && apt-get install -y --no-install-recommends ca-certificates python-is-python3 python3-pip python3-venv \
 && rm -rf /var/lib/apt/lists/* /usr/lib/python3.13/EXTERNALLY-MANAGED

# A stage of its own, so that pip and apt work at the same time.
FROM base AS dependencies
# For a company's own package index, and for its certificates if they lie beside this file.
ARG PIP_INDEX_URL
COPY requirements.lock authorities.pe[m] /tmp/
ENV MPLCONFIGDIR=/opt/fairtrial/matplotlib
RUN python -m venv --without-pip /opt/fairtrial/venv \
 && if [ -f /tmp/authorities.pem ]; then export PIP_CERT=/tmp/authorities.pem; fi \
 && pip --python /opt/fairtrial/venv/bin/python install --quiet --no-cache-dir --no-deps \
      --require-hashes --requirement /tmp/requirements.lock \
 && /opt/fairtrial/venv/bin/python -c "import matplotlib.font_manager" \
 && chmod -R a+rwX "$MPLCONFIGDIR"

FROM base
# Task images are built with `docker build`, and Harbor's side services run under Compose.
RUN apt-get update \
 && apt-get install -y --no-install-recommends git docker-cli docker-buildx docker-compose \
 && rm -rf /var/lib/apt/lists/* \
 && mkdir --mode 1777 /home/fairtrial
COPY --from=dependencies /opt/fairtrial /opt/fairtrial
COPY runner/action/entrypoint.sh /usr/local/bin/fairtrial
COPY runner/fairtrial /opt/fairtrial/venv/lib/python3.13/site-packages/fairtrial
# A copy that was made on Windows may have CRLF line ends, and no modes.
RUN cd /opt/fairtrial/venv/lib/python3.13/site-packages \
 && find fairtrial -name '*.sh' -exec sed -i 's/\r$//' /usr/local/bin/fairtrial {} + \
 && chmod 755 /usr/local/bin/fairtrial \
 && python -m compileall -q fairtrial \
 && chmod -R a+rX fairtrial
ENV HOME=/home/fairtrial MPLCONFIGDIR=/opt/fairtrial/matplotlib LANG=C.UTF-8
# A checkout with Git LFS requires its filter, which is not here and could not write to `.git`.
ENV GIT_CONFIG_COUNT=2 \
    GIT_CONFIG_KEY_0=filter.lfs.process GIT_CONFIG_VALUE_0="" \
    GIT_CONFIG_KEY_1=filter.lfs.required GIT_CONFIG_VALUE_1=false
WORKDIR /repo
ENTRYPOINT ["fairtrial"]
