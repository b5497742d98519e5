"""Files on disk: a zip of `.npy` arrays and a JSON header, written atomically, without pickle."""

import contextlib
import io
import json
import math
import os
import secrets
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from fastrolf.version import __version__

PathLike = str | os.PathLike[str]
Arrays = dict[str, NDArray[Any]]


class FormatError(ValueError):
    """A file is damaged, holds something else, or was written in a newer format."""


@contextlib.contextmanager
def replacing(path: PathLike) -> Iterator[IO[bytes]]:
    """A file that takes `path`'s place only once it is whole and on the disk."""
    if Path(path).exists() and not Path(path).is_file():  # A pipe or a device must stay one.
        with open(path, "wb") as stream:
            yield stream
        return
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"can't write {path}: there is no folder {target.parent}")
    draft = target.with_name(f".{target.name[:50]}.{secrets.token_hex(4)}.tmp")
    try:
        with draft.open("xb") as file:
            if target.exists():
                draft.chmod(target.stat().st_mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _as_python(value: Any) -> Any:
    if not isinstance(value, np.number | np.bool_):
        raise TypeError(f"can't save {value!r}: use numbers, text, None or lists of those")
    return value.item()


def write(path: PathLike, kind: str, version: int, header: dict[str, Any], arrays: Arrays) -> None:
    """Save `header` and `arrays` as version `version` of the format `kind`."""
    stamp = {"format": f"fastrolf.{kind}", "version": version, "fastrolf": __version__}
    text = json.dumps(stamp | header, default=_as_python)
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr("header.json", text)
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, (1, 0), allow_pickle=False)


def _parse_array(content: bytes) -> NDArray[Any]:
    """A read-only view of a `.npy` member. Unlike `np.load`, it allocates nothing on trust."""
    stream = io.BytesIO(content)
    np.lib.format.read_magic(stream)
    shape, fortran, dtype = np.lib.format.read_array_header_1_0(stream)
    values = np.frombuffer(content, dtype, math.prod(shape), stream.tell())
    return values.reshape(shape, order="F" if fortran else "C")


@contextlib.contextmanager
def reading(path: PathLike, kind: str, newest: int) -> Iterator[tuple[dict[str, Any], Arrays]]:
    """The header and the arrays. Whatever the body finds wrong with them is a `FormatError`."""
    with open(path, "rb") as file:
        try:
            archive = zipfile.ZipFile(file)
            if any(member.compress_type != zipfile.ZIP_STORED for member in archive.infolist()):
                raise ValueError("it is a compressed archive")
            header = json.loads(archive.read("header.json"))
            if header["format"] != f"fastrolf.{kind}":
                raise ValueError(f"it holds a {header['format']}")
            if header["version"] > newest:
                raise FormatError(
                    f"{path} has format version {header['version']}, newer than the {newest} "
                    f"that fastrolf {__version__} reads: upgrade fastrolf"
                )
            names = [name for name in archive.namelist() if name.endswith(".npy")]
            yield header, {name[:-4]: _parse_array(archive.read(name)) for name in names}
        except (FormatError, MemoryError):
            raise
        except Exception as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
            raise FormatError(f"{path} is damaged or is not a saved {kind}: {cause}") from error
