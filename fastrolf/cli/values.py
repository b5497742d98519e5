"""Numbers and policies as they are typed on the command line."""

import argparse
import ast
import functools
import inspect
import pkgutil
import re
import sys
from typing import Any

from fastrolf.experiments.study import PolicyMaker
from fastrolf.policies.storage import CLASSES

_WORDS = {"true": True, "false": False, "none": None}


def whole(text: str) -> int:
    """A whole number, which may be written as 1e7."""
    try:
        if text.isdecimal() or float(text).is_integer():
            return int(text if text.isdecimal() else float(text))
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"expected a whole number such as 1000 or 1e7, not {text!r}")


def noise(text: str) -> float | str:
    """A standard deviation, or a word for `Problem` to check."""
    try:
        return float(text)
    except ValueError:
        return text.lower()


def known_policies() -> str:
    """The names of the package's policies."""
    return ", ".join(sorted(name for name in CLASSES if "." not in name))


def _squeezed(name: str) -> str:
    return re.sub("[-_]", "", name).lower()


def _find(name: str) -> Any:
    """One of ours, whatever its case and hyphens, or else `module.Class`."""
    if "." in name:
        if "" not in sys.path:
            sys.path.append("")
        try:
            return pkgutil.resolve_name(name)
        except (ImportError, AttributeError) as error:
            raise ValueError(f"can't import the policy {name}: {error}") from None
    for known, cls in CLASSES.items():
        if _squeezed(known) == _squeezed(name):
            return cls
    raise ValueError(f"there is no policy {name!r}: choose {known_policies()} or module.Class")


def _literal(text: str) -> Any:
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return _WORDS.get(text.lower(), text)


def policy(text: str) -> tuple[str, PolicyMaker]:
    """(name, maker) from `policy` or `policy:option=value,...`. The option `name` renames it."""
    kind, _, rest = text.partition(":")
    maker, given = _find(kind.strip()), {}
    parameters = inspect.signature(maker).parameters
    known = [key for key in list(parameters)[1:] if key != "seed"] + ["name"]
    takes_any = any(p.kind is p.VAR_KEYWORD for p in parameters.values())
    for item in re.split(r",(?=\s*[\w-]+\s*=)", rest) if rest else []:
        key, equals, value = (part.strip() for part in item.partition("="))
        key = key.replace("-", "_")
        if not (equals and value) or key in given or not (key in known or takes_any):
            raise ValueError(
                f"--policy {text}: can't use {item!r}. Give each option once, as option=value, "
                f"from {', '.join(known)}"
            )
        given[key] = value
    name = given.pop("name", text)
    return name, functools.partial(maker, **{key: _literal(value) for key, value in given.items()})
