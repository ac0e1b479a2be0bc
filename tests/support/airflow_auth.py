"""Airflow's simple auth manager lets every user read XComs. This one does not."""

from airflow.api_fastapi.auth.managers.models.resource_details import DagAccessEntity
from airflow.api_fastapi.auth.managers.simple.simple_auth_manager import SimpleAuthManager


class NoXComsForViewers(SimpleAuthManager):
    def is_authorized_dag(self, *, user, access_entity=None, **question):
        if access_entity == DagAccessEntity.XCOM and user.role.lower() == "viewer":
            return False
        return super().is_authorized_dag(user=user, access_entity=access_entity, **question)
