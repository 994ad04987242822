"""A typed client of the REST API."""

from cryobake_app.client.client import Client
from cryobake_app.client.connection import ServerError

__all__ = ["Client", "ServerError"]
