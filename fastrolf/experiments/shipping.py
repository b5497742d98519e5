"""A study as bytes, for a worker in another process."""

import dataclasses
import importlib.util
import io
import pickle
from typing import Any

from fastrolf.experiments.study import Study
from fastrolf.kernels.glue.compiler import Kernel


def _reduce_kernel(kernel: Kernel) -> Any:
    """The source form of a kernel, which the worker compiles for itself."""
    state = {"_is_method": kernel._is_method, "_annotations": kernel._annotations}
    return Kernel, (kernel.function, kernel.options), state


def _pickler(file: io.BytesIO) -> pickle.Pickler:
    """cloudpickle if it is there: it also sends lambdas, and classes defined in a notebook."""
    if importlib.util.find_spec("cloudpickle") is None:
        return pickle.Pickler(file)
    base: Any = importlib.import_module("cloudpickle").Pickler
    table = {**base.dispatch_table, Kernel: _reduce_kernel}
    return type("Pickler", (base,), {"dispatch_table": table})(file)


def pack(study: Study) -> bytes:
    """The study, with the factorisations of its problem. `pickle.loads` reads it."""
    file = io.BytesIO()
    try:
        _pickler(file).dump(dataclasses.replace(study, _drawn=None))
    except (pickle.PicklingError, AttributeError, TypeError) as error:
        raise TypeError(
            f"the policies or the problem can't be sent to another process: {error}. Use classes, "
            "module-level functions or functools.partial; lambdas need pip install cloudpickle"
        ) from error
    return file.getvalue()
