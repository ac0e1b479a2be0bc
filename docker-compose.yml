# Airflow on PostgreSQL with the DAG corpus_refresh. docs/deployment.md says how to write .env and start it.

x-image: &image
  build: .
  init: true
  restart: unless-stopped
  volumes:
    - store:/store
    - airflow:/airflow
    - type: bind
      source: ${CORPUS_FOLDER:?set it in .env to the folder that holds recipe.toml}
      target: /corpus
      read_only: true

# A name without a value is passed on from .env or the shell, and stays unset if neither has it.
x-credentials: &credentials
  AWS_ACCESS_KEY_ID:
  AWS_SECRET_ACCESS_KEY:
  AWS_SESSION_TOKEN:
  AWS_REGION:
  AWS_DEFAULT_REGION:
  AWS_ENDPOINT_URL:
  AWS_ENDPOINT_URL_S3:
  AWS_ENDPOINT_URL_STS:
  AWS_MAX_ATTEMPTS:
  HF_TOKEN:
  HF_ENDPOINT:

x-airflow: &airflow
  <<: *image
  environment: &environment
    <<: *credentials
    CORPUS_OPS_RECIPE: /corpus/recipe.toml
    CORPUS_OPS_SETTINGS: '{"store": "${CORPUS_STORE:-/store}"}'
    NUMBA_CACHE_DIR: /airflow/kernels
    AIRFLOW_HOME: /airflow
    AIRFLOW__DATABASE__SQL_ALCHEMY_CONN: postgresql+psycopg://airflow:${POSTGRES_PASSWORD:?set it in .env}@postgres:5432/airflow
    AIRFLOW__CORE__EXECUTOR: LocalExecutor
    AIRFLOW__CORE__PARALLELISM: ${AIRFLOW_PARALLELISM:-2} # each task already uses every core
    AIRFLOW__CORE__DAGS_FOLDER: /opt/dags
    AIRFLOW__CORE__LOAD_EXAMPLES: "false"
    AIRFLOW__CORE__EXECUTION_API_SERVER_URL: http://api-server:8080/execution/
    AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_USERS: admin:admin
    AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE: /airflow/passwords.json
    AIRFLOW__CORE__FERNET_KEY: ${AIRFLOW_FERNET_KEY:?set it in .env}
    AIRFLOW__API__SECRET_KEY: ${AIRFLOW_SECRET_KEY:?set it in .env}
    AIRFLOW__API_AUTH__JWT_SECRET: ${AIRFLOW_JWT_SECRET:?set it in .env}
    AIRFLOW__SCHEDULER__SCHEDULER_IDLE_SLEEP_TIME: "0.2"
    AIRFLOW__WORKERS__EXECUTION_API_TIMEOUT: "60" # tasks keep every core busy
  depends_on:
    init:
      condition: service_completed_successfully

x-health: &health
  interval: 30s
  timeout: 30s
  retries: 5
  start_period: 60s

services:
  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: airflow
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      <<: *health
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, airflow]

  init:
    <<: *airflow
    restart: "no"
    environment:
      <<: *environment
      ADMIN_PASSWORD: ${AIRFLOW_ADMIN_PASSWORD:?set it in .env}
    command:
      - sh
      - -ec
      - |
        airflow db migrate
        umask 077
        python -c 'import json, os; print(json.dumps({"admin": os.environ["ADMIN_PASSWORD"]}))' > /airflow/passwords.json
    depends_on:
      postgres:
        condition: service_healthy

  api-server:
    <<: *airflow
    command: [airflow, api-server]
    ports:
      - 127.0.0.1:${AIRFLOW_PORT:-8080}:8080
    healthcheck:
      <<: *health
      test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:8080/api/v2/monitor/health')"]

  scheduler:
    <<: *airflow
    # The API server reads task logs from the shared volume.
    command: [airflow, scheduler, --skip-serve-logs]
    depends_on:
      api-server:
        condition: service_healthy
    healthcheck:
      <<: *health
      test: [CMD, airflow, jobs, check, --job-type, SchedulerJob, --local]

  dag-processor:
    <<: *airflow
    command: [airflow, dag-processor]
    healthcheck:
      <<: *health
      test: [CMD, airflow, jobs, check, --job-type, DagProcessorJob, --local]

  triggerer:
    <<: *airflow
    command: [airflow, triggerer, --skip-serve-logs]
    healthcheck:
      <<: *health
      test: [CMD, airflow, jobs, check, --job-type, TriggererJob, --local]

  # `docker compose --profile cluster up`, with `cluster = "tcp://dask-scheduler:8786"` in the recipe.
  dask-scheduler:
    <<: *image
    profiles: [cluster]
    command: [dask, scheduler, --host, dask-scheduler, --port, "8786", --no-dashboard, --dashboard-address, "127.0.0.1:0"]
    healthcheck:
      <<: *health
      test: [CMD, python, -c, "import socket; socket.create_connection(('dask-scheduler', 8786), 10)"]

  dask-worker:
    <<: *image
    profiles: [cluster]
    environment:
      <<: *credentials
      NUMBA_CACHE_DIR: /airflow/kernels
    command: [dask, worker, "tcp://dask-scheduler:8786", --nthreads, "1", --nworkers, "${DASK_WORKERS:-2}", --no-dashboard]
    depends_on:
      dask-scheduler:
        condition: service_healthy

volumes:
  database:
  airflow:
  store:
