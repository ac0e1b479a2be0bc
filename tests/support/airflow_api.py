"""Airflow's REST API, as far as the tests and benchmarks drive it."""

import html
import re
import time
import uuid
from urllib.parse import quote

import httpx

DAG = "corpus_refresh"


def wait_for(look, what, seconds=400, pause=0.3):
    """The first true value that `look` gives."""
    deadline = time.monotonic() + seconds
    while not (found := look()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(pause)
    return found


class Api:
    def __init__(self, url, password, user="admin"):
        self.url, self.password = url, password
        self.web = httpx.Client(base_url=url, timeout=120, trust_env=False)
        login = self.web.post("/auth/token", json={"username": user, "password": password}).raise_for_status()
        self.web.headers["Authorization"] = f"Bearer {login.json()['access_token']}"

    def call(self, method, path, **options):
        response = self.web.request(method, f"/api/v2/{path}", **options)
        assert response.is_success, response.text
        return response.json()

    def get(self, path, **query):
        return self.call("GET", path, params=query)

    def unpause(self, dag=DAG):
        self.call("PATCH", f"dags/{dag}", json={"is_paused": False})

    def trigger(self, dag=DAG, **conf):
        body = {"dag_run_id": f"test-{uuid.uuid4().hex[:8]}", "logical_date": None, "conf": conf}
        return Run(self, dag, self.call("POST", f"dags/{dag}/dagRuns", json=body)["dag_run_id"])

    def runs(self, dag=DAG, **query):
        found = self.get(f"dags/{dag}/dagRuns", order_by="id", **query)["dag_runs"]
        return [Run(self, dag, run["dag_run_id"]) for run in found]

    def reparse(self, dag=DAG):
        before = self.get(f"dags/{dag}")
        self.web.put(f"/api/v2/parseDagFile/{before['file_token']}").raise_for_status()
        wait_for(lambda: self.get(f"dags/{dag}")["last_parsed_time"] != before["last_parsed_time"], "the parse")

    def wait_for_backfills(self, dag=DAG):
        """Airflow refuses a backfill until it has noticed the end of the one before."""
        wait_for(
            lambda: all(each["completed_at"] for each in self.get("backfills", dag_id=dag)["backfills"]), "backfills"
        )

    def asset_events(self):
        return self.get("assets/events", order_by="timestamp", limit=100)["asset_events"]


class Run:
    def __init__(self, api, dag, run_id):
        self.api, self.dag, self.id = api, dag, run_id
        self.path = f"dags/{dag}/dagRuns/{quote(run_id)}"

    def state(self):
        return self.api.get(self.path)["state"]

    def wait(self):
        return wait_for(lambda: (state := self.state()) in ("success", "failed") and state, self.id, pause=0.5)

    def succeed(self):
        state = self.wait()
        assert state == "success", {name: self.lines(name) for name, at in self.states().items() if at == "failed"}
        return self

    def tasks(self):
        return {task["task_id"]: task for task in self.api.get(f"{self.path}/taskInstances")["task_instances"]}

    def states(self):
        return {name: task["state"] for name, task in self.tasks().items()}

    def xcoms(self, task):
        path = f"{self.path}/taskInstances/{task}/xcomEntries"
        keys = [entry["key"] for entry in self.api.get(path)["xcom_entries"]]
        return {key: self.api.get(f"{path}/{key}")["value"] for key in keys}

    def log(self, task, attempt=1):
        """The task's log records, without the markers that fold them in the UI."""
        records = self.api.get(f"{self.path}/taskInstances/{task}/logs/{attempt}")["content"]
        return [record for record in records if not record["event"].startswith("::")]

    def cause(self, task):
        """The message of the exception that stands last in the task's log."""
        (error,) = self.log(task)[-1]["error_detail"]
        return error["exc_value"]

    def clear(self, task):
        body = {"dry_run": False, "only_failed": False, "include_downstream": True, "task_ids": [task]}
        self.api.call("POST", f"dags/{self.dag}/clearTaskInstances", json={"dag_run_id": self.id, **body})

    def rendered(self, task):
        return self.api.get(f"{self.path}/taskInstances/{task}")["rendered_fields"]

    def lines(self, task):
        """What the operator logged, and the last line, which may be Airflow's."""
        *records, last = self.log(task)
        return [record["event"] for record in records if "corpus_ops" in record.get("logger", "")] + [last["event"]]

    def fact(self, name):
        """A line of the opening of the run's tab."""
        return html.unescape(re.search(f"<dt>{name.capitalize()}<dd>(.*?)</dd>", self.report().text, re.DOTALL)[1])

    def report(self):
        return self.api.web.get(f"/corpus-ops/reports/{self.dag}", params={"run_id": self.id})
