"""Reading a published corpus. Nothing here imports Airflow or writes to a store."""
