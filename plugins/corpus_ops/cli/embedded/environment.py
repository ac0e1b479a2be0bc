"""The settings of the embedded Airflow."""

import os
from pathlib import Path

RECIPE_VARIABLE = "CORPUS_OPS_RECIPE"
SETTINGS_VARIABLE = "CORPUS_OPS_SETTINGS"

_PACKAGE = Path(__file__).parents[2]
# A wheel carries the DAG inside the package; a checkout keeps it at the top.
DAG_FILE = (_PACKAGE if (_PACKAGE / "dags").is_dir() else _PACKAGE.parents[1]) / "dags" / "corpus_refresh.py"

_CONNECTIONS = ("AIRFLOW_CONN_", "AIRFLOW__SECRETS__")
_AIRFLOWS_OWN = ("AIRFLOW_", "_AIRFLOW", RECIPE_VARIABLE, SETTINGS_VARIABLE)


def airflow_environment(home: Path, **settings: object) -> dict[str, str]:
    """The user's environment without their Airflow settings, connections aside. `settings` are `section__key`."""
    inherited = {
        name: value
        for name, value in os.environ.items()
        if name.startswith(_CONNECTIONS) or not name.startswith(_AIRFLOWS_OWN)
    }
    settings = {
        "core__dags_folder": DAG_FILE.parent,
        "core__load_examples": False,
        "core__hostname_callable": "socket.gethostname",  # the default asks DNS, which can stall a laptop
        "logging__colored_console_log": False,
        **settings,
    }
    own = {f"AIRFLOW__{name.upper()}": str(value) for name, value in settings.items()}
    return {**inherited, **own, "AIRFLOW_HOME": str(home)}
