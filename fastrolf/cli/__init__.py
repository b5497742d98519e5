"""The `fastrolf` command."""

from fastrolf.cli.program import main

__all__ = ["main"]
