"""Runs jobs, under Celery or embedded in the server."""
