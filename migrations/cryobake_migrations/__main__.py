"""`python -m cryobake_migrations "What changed."` drafts the next migration from the tables."""

import sys
import tempfile
from pathlib import Path

from alembic import command

from cryobake_app.settings import Settings
from cryobake_app.store.migrate import alembic_config, open_store

number = len(list(Path(__file__).with_name("versions").glob("v*.py"))) + 1
with tempfile.TemporaryDirectory() as folder:
    store = open_store(Settings(data_dir=Path(folder), database_url=None, broker_url=None))
    with store.writer.begin() as connection:
        config = alembic_config(connection)
        command.revision(config, sys.argv[1], autogenerate=True, rev_id=f"v{number:03}")
