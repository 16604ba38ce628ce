# From the project's root: docker build --file deploy/container/Dockerfile --tag spectrawatch:0.1.0 .
# That is the edge image. `--target trainer` adds train, score and replay.
FROM python:3.11-slim AS base
ENV PATH=/opt/spectrawatch/bin:$PATH PYTHONUNBUFFERED=1 HOME=/tmp
# A new named volume takes over the owner of the folder that it is mounted on.
RUN install --directory --owner 10001 --group 10001 /var/lib/spectrawatch
ENTRYPOINT ["spectrawatch"]

FROM base AS edge-build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md ./
COPY monitor monitor
COPY trainer trainer
RUN python -m venv --without-pip /opt/spectrawatch \
    && pip --python /opt/spectrawatch/bin/python install --no-cache-dir --constraint constraints.txt ".[sparkplug]"

FROM edge-build AS trainer-build
RUN pip --python /opt/spectrawatch/bin/python install --no-cache-dir --constraint constraints.txt ".[train]" \
    && spectrawatch demo --save /example

FROM base AS trainer
COPY --from=trainer-build /opt/spectrawatch /opt/spectrawatch
COPY --from=trainer-build /example /example
USER 10001:10001

FROM base AS edge
COPY --from=edge-build /opt/spectrawatch /opt/spectrawatch
USER 10001:10001
EXPOSE 9464
# Healthy means connected and subscribed. Docker restarts nothing for it.
HEALTHCHECK --interval=10s --timeout=5s --start-period=30s \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1:9464'); c.request('GET', '/readyz'); raise SystemExit(c.getresponse().status != 200)"]
CMD ["run", "/etc/spectrawatch/monitor.yaml"]
