"""`python -m cce`."""

from cce.cli.main import main

main()
