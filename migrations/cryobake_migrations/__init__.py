"""Alembic migrations of the Cryobake database."""
