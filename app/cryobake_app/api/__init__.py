"""The REST API: a router for each area, each a thin door to the services."""

from cryobake_app.api import accounts, bakeoffs, datasets, entries, jobs, stacks, uploads

ROUTERS = [area.router for area in (datasets, entries, bakeoffs, stacks, jobs, uploads, accounts)]
