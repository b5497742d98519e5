"""`python -m fastrolf` is the `fastrolf` command."""

import sys

from fastrolf.cli import main

if __name__ == "__main__":
    sys.exit(main())
