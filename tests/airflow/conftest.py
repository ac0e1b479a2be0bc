import os
import tempfile

# Tests that import Airflow in this process must not read the developer's own settings.
_home = tempfile.TemporaryDirectory(prefix="corpus-ops-test-airflow-")
os.environ["AIRFLOW_HOME"] = _home.name
