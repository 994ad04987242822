"""`python -m cryobake_app` is the `cryobake` command."""

from cryobake_app.cli.main import main

main()
