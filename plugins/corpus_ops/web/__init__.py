"""The report tab in the Airflow web UI."""
