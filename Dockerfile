FROM python:3.12-slim-trixie

# For `backup` and `restore`. pg_dump refuses a server that is newer than itself, and
# Debian's is older than compose.yaml's, so it comes from PostgreSQL's own repository.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends \
        ca-certificates curl postgresql-common \
    && /usr/share/postgresql-common/pgdg/apt.postgresql.org.sh -y \
    && apt-get install --yes --no-install-recommends postgresql-client-18 \
    && rm -r /var/lib/apt/lists/*

RUN useradd --create-home memoryhub && install -d -o memoryhub /data
COPY . /source
RUN pip install --no-cache-dir --constraint /source/constraints.txt /source \
    && rm -r /source

USER memoryhub
WORKDIR /data
ENV MEMORYHUB_HOME=/data/home HF_HOME=/data/models PYTHONUNBUFFERED=1
VOLUME /data
EXPOSE 8000
# The first start migrates, and downloads the embedding model.
HEALTHCHECK --start-period=5m \
    CMD ["curl", "--fail-with-body", "--silent", "--noproxy", "*", "http://127.0.0.1:8000/readyz"]
ENTRYPOINT ["memoryhub"]
CMD ["serve", "--host", "0.0.0.0"]
