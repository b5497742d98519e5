"""Choose a subcommand, and turn what goes wrong into one line and an exit status."""

import argparse
import io
import sys
from collections.abc import Sequence
from concurrent.futures import BrokenExecutor

from fastrolf.cli import paper, simulate
from fastrolf.version import __version__

_REFUSED, _INTERRUPTED = 2, 130


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    parser = argparse.ArgumentParser(
        "fastrolf", description="Compiled bandits for arms with observed and hidden features."
    )
    parser.add_argument("--version", action="version", version=f"fastrolf {__version__}")
    commands = parser.add_subparsers(title="commands", required=True)
    for name, module in (("simulate", simulate), ("paper", paper)):
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    options = parser.parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):  # Labels may be beyond the terminal's encoding.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        options.run(options)
    except KeyboardInterrupt:
        resumable = options.run is simulate.run and options.out
        hint = ": run the same command to resume" if resumable else ""
        print(f"fastrolf: interrupted{hint}", file=sys.stderr)
        return _INTERRUPTED
    except (ValueError, TypeError, OSError, ImportError, MemoryError, BrokenExecutor) as error:
        print(f"fastrolf: error: {str(error) or type(error).__name__}", file=sys.stderr)
        return _REFUSED
    return 0
