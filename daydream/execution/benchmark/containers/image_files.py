"""Daydream's own code for the containers, as plain files: they may have another Python, and no network."""

import zipfile
from importlib.util import find_spec
from pathlib import Path

import daydream
from daydream.errors import DaydreamError
from daydream.support.digests import ascii_digest, sha256

# What the reviewer and the verifier import besides the standard library. All run as pure Python.
_LIBRARIES = (
    "httpx",
    "httpcore",
    "h11",
    "anyio",
    "sniffio",
    "certifi",
    "idna",
    "charset_normalizer",
    "typing_extensions",
)
_LEFT_OUT = {"__pycache__", "_bundled"}
DEFAULT_BASE = Path(__file__).with_name("base.Dockerfile")
# The live check, and not the build, says what a base image lacks.
_STEPS = """USER root
ENTRYPOINT []
COPY code /opt/daydream
RUN python3 -m compileall -qq /opt/daydream; true
"""
_ENTRY = b"""import sys

from daydream.execution.benchmark.containers.entry_points import main

sys.exit(main(sys.argv[1:]))
"""


def _installed(name: str) -> dict[str, bytes]:
    spec = find_spec(name)
    if spec is None or spec.origin is None:
        return {}
    origin = Path(spec.origin)
    if not spec.submodule_search_locations:
        return {origin.name: origin.read_bytes()}
    paths = {path.relative_to(origin.parents[1]): path for path in origin.parent.rglob("[!.]*")}
    return {
        inner.as_posix(): path.read_bytes()
        for inner, path in paths.items()
        if path.is_file() and path.suffix != ".so" and _LEFT_OUT.isdisjoint(inner.parts)
    }


def _from_wheel(wheel: Path) -> dict[str, bytes]:
    try:
        with zipfile.ZipFile(wheel) as archive:
            if f"daydream-{daydream.__version__}.dist-info/METADATA" not in archive.namelist():
                raise DaydreamError(
                    f"{wheel} is not a wheel of the running version, daydream {daydream.__version__}; "
                    "build that one, or leave out --daydream-wheel."
                )
            return {
                name: archive.read(name)
                for name in archive.namelist()
                if name.startswith("daydream/")
                and name[-1] != "/"
                and {"..", *_LEFT_OUT}.isdisjoint(name.split("/"))
            }
    except zipfile.BadZipFile as error:
        raise DaydreamError(f"{wheel} is not a wheel ({error}); build it again.") from error


def own_code(wheel: Path | None = None) -> tuple[dict[str, bytes], str]:
    """The package's files, from a wheel or the running installation, and their digest."""
    files = _from_wheel(wheel) if wheel else _installed("daydream")
    return files, sha256(wheel.read_bytes()) if wheel else digest_of(files)


def digest_of(files: dict[str, bytes]) -> str:
    return ascii_digest({name: sha256(data) for name, data in files.items()})


def build_context(code: dict[str, bytes], base_image: str | None) -> dict[str, bytes]:
    """The files of the one image that all tasks share. It holds no source under review and no gold."""
    files = code | {"__main__.py": _ENTRY}
    for name in _LIBRARIES:
        files |= _installed(name)
    base = f"FROM {base_image}\n" if base_image else DEFAULT_BASE.read_text()
    return {f"code/{name}": data for name, data in files.items()} | {"Dockerfile": (base + _STEPS).encode()}
