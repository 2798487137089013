# From the project's root: docker build --file docker/Dockerfile --tag oncodrift .
FROM python:3.12-slim AS build
RUN python -m venv /opt/oncodrift
COPY pyproject.toml README.md LICENSE /source/
COPY oncodrift /source/oncodrift
RUN /opt/oncodrift/bin/pip install --no-cache-dir /source

FROM python:3.12-slim
RUN useradd --uid 10001 --no-create-home --shell /usr/sbin/nologin oncodrift \
    && install --directory --owner oncodrift --mode 700 /state
COPY --from=build /opt/oncodrift /opt/oncodrift
COPY oncodrift/profiles/data/demo /demo
COPY docker/healthcheck.py /healthcheck.py
ENV PATH=/opt/oncodrift/bin:$PATH HOME=/tmp
# For the health check. /dev/shm can be written even in a read-only container.
ENV ONCODRIFT_URL_FILE=/dev/shm/oncodrift.url
USER 10001
EXPOSE 8000
HEALTHCHECK --interval=5s --timeout=5s --start-period=60s CMD ["python", "/healthcheck.py"]
ENTRYPOINT ["oncodrift"]
CMD ["serve", "--state", "/state", "--host", "0.0.0.0"]
