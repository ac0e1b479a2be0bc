"""Airflow connections as the plain data that the stages take."""

from airflow.sdk import Connection
from airflow.sdk.exceptions import AirflowNotFoundException
from airflow.sdk.log import mask_secret

from corpus_ops.errors import SettingsError
from corpus_ops.recipe import Recipe
from corpus_ops.sources.credentials import Credentials, secrets_of


def credentials_for(recipe: Recipe) -> dict[str, Credentials]:
    conn_ids = {recipe.store_conn_id, *(source.conn_id for source in recipe.sources)}
    return {conn_id: credentials_of(conn_id) for conn_id in conn_ids if conn_id}


def credentials_of(conn_id: str) -> Credentials:
    try:
        connection = Connection.get(conn_id)
    except AirflowNotFoundException:
        raise SettingsError(f"the recipe names the connection {conn_id!r}, which Airflow does not have") from None
    credentials = Credentials(
        conn_type=connection.conn_type,
        host=connection.host,
        port=connection.port,
        schema=connection.schema,
        login=connection.login,
        password=connection.password,
        extra=connection.extra_dejson,
    )
    # Airflow masks the password, but only those extras whose names it knows: not a header such as `X-Api-Key`.
    mask_secret([*secrets_of(Credentials(extra=credentials.extra))])
    return credentials
