"""The arguments that all RoLF policies take."""

from typing import Any

from fastrolf import checks


def rolf_options(p: Any, delta: Any, exploration: Any, standardize: Any) -> dict[str, Any]:
    """The four, checked."""
    if isinstance(exploration, str):
        if exploration != "paper":
            raise ValueError(
                f'exploration must be None, "paper" or a number of rounds, not {exploration!r}'
            )
    elif exploration is not None:
        exploration = checks.integer("exploration", exploration)
    return {
        "p": checks.between("p", p, 0.5, 1),
        "delta": checks.between("delta", delta, 0, 1),
        "exploration": exploration,
        "standardize": checks.flag("standardize", standardize),
    }
