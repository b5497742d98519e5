"""Optional dependencies, imported when they are first needed."""

import importlib
from typing import Any

_EXTRAS = {"pandas": "cli", "matplotlib": "cli", "tqdm": "cli", "distributed": "dask"}


def require(module: str, purpose: str) -> Any:
    """The module, or an error that says what to install."""
    package = module.partition(".")[0]
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f'{purpose} needs {package}: run pip install ".[{_EXTRAS[package]}]" in '
            f"fastrolf's source folder, or pip install {package}",
            name=package,
        ) from error
