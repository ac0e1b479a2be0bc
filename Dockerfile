# One image for every Airflow service, and for the Dask scheduler and workers.
FROM python:3.11-slim-bookworm AS build
RUN pip install --no-cache-dir 'uv>=0.14,<0.15'
WORKDIR /source
COPY pyproject.toml uv.lock README.md ./
COPY dags dags
COPY examples examples
COPY plugins plugins
# Airflow starts two to three times slower without compiled bytecode.
RUN UV_PROJECT_ENVIRONMENT=/opt/corpus-ops uv sync --frozen --no-dev --no-editable --compile-bytecode \
    --extra cluster --extra postgres --extra pretrained --extra web

FROM python:3.11-slim-bookworm
COPY --from=build /opt/corpus-ops /opt/corpus-ops
COPY dags /opt/dags
# A new volume takes its owner from the folder that it covers.
RUN useradd --uid 50000 --create-home airflow && install -d -o airflow /airflow /store
USER airflow
ENV PATH=/opt/corpus-ops/bin:$PATH
WORKDIR /airflow
