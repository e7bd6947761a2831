FROM python:3.13-slim
RUN apt-get update && apt-get install -y --no-install-recommends git && rm -rf /var/lib/apt/lists/*
COPY requirements.lock /tmp/
RUN pip install --quiet --no-cache-dir --no-deps --require-hashes \
      --requirement /tmp/requirements.lock --target /opt/packages
COPY runner/fairtrial /opt/packages/fairtrial
ENV PYTHONPATH=/opt/packages
# The agent must get the skill only as its arm has it.
RUN rm -r /opt/packages/fairtrial/onboarding/skills \
 && printf '#!/bin/sh\nexec python -P -m fairtrial "$@"\n' >/usr/local/bin/fairtrial \
 && chmod +x /usr/local/bin/fairtrial
