"""Run every asv benchmark once at its smallest size: `python -m benchmarks.smoke`."""

import importlib
import itertools
import pkgutil

from benchmarks import suite

_KINDS = ("time_", "track_", "peakmem_")
_NOT_SIZES = ("policy", "kernel", "noise")  # Every value of these is run.


def main():
    count = 0
    for found in pkgutil.iter_modules(suite.__path__):
        module = importlib.import_module(f"{suite.__name__}.{found.name}")
        for cls in vars(module).values():
            if not hasattr(cls, "param_names") or cls.__module__ != module.__name__:
                continue
            axes = cls.params if len(cls.param_names) > 1 else [cls.params]
            named = zip(cls.param_names, axes, strict=True)
            for values in itertools.product(*(a if n in _NOT_SIZES else a[:1] for n, a in named)):
                case = cls()
                case.setup(*values)
                for name in (name for name in dir(cls) if name.startswith(_KINDS)):
                    getattr(case, name)(*values)
                    count += 1
                if hasattr(case, "teardown"):
                    case.teardown(*values)
    print(f"ran {count} benchmarks")


if __name__ == "__main__":
    main()
