"""Users' own estimators, named `my_module.function`.

A function's version is a digest of its module, of the modules beside it that it imports, and of
the files in its `depends_on`. A process imports the module again only when one of those changes.
"""

import ast
import hashlib
import importlib
import importlib.util
import sys
import sysconfig
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType

import numpy as np
import xxhash

from ccdist.core.frame import Frame
from ccdist.core.keys import digest
from ccdist.core.status import Status
from ccdist.estimators.estimates import Painting
from ccdist.estimators.method import UntrainedMap
from ccdist.estimators.parameters import Params
from ccdist.exceptions import InputError, suggest

Digests = dict[Path, str]

_lock = threading.RLock()
_modules: dict[Path, tuple[ModuleType, Digests]] = {}  # with the files as they were at the import
_functions: dict[tuple[str, str], tuple[Callable, str]] = {}  # by name and directory


def load_user_method(name: str, directory: str) -> UntrainedMap:
    """The method for `module.function`, looked for in `directory` and then on `sys.path`."""
    directory = str(Path(directory).resolve())
    _, version = _load(name, directory)
    return UntrainedMap(
        family=f"user:{name}",
        version=version,
        summary=f"Your function {name}",
        paint=UserFunction(name, directory, version),
    )


@dataclass(frozen=True)
class UserFunction:
    """Calls a user's function. It holds only names, so each worker imports the module itself."""

    name: str
    directory: str
    version: str

    def check(self) -> None:
        """Raise InputError unless this process can import the same version of the function."""
        self._function()

    def __call__(self, frame: Frame, params: Params) -> Painting:
        if not frame.valid.any():
            return Painting(np.full(3, np.nan), Status.NO_PIXELS)
        image = frame.linear.copy()
        if frame.preprocessing.mask_fill == "none":
            image[frame.excluded] = 0
        function = self._function()
        with _searching_first(self.directory):  # it may import its neighbours only when called
            answer = function(image, ~frame.valid)
        lights = np.array(answer, np.float64)
        if lights.shape not in ((3,), image.shape):
            found = "None" if answer is None else f"shape {lights.shape}"
            raise InputError(
                f"{self.name} returned {found}. Return a light of shape (3,) or a map of shape "
                f"{image.shape}."
            )
        usable = np.isfinite(lights).all(-1) & (lights >= 0).all(-1) & lights.any(-1)
        lights[~usable] = np.nan
        return Painting(lights, Status.OK if usable.any() else Status.INVALID)

    def _function(self) -> Callable:
        known = _functions.get((self.name, self.directory))
        if known is None or known[1] != self.version:
            known = _load(self.name, self.directory)
        if known[1] != self.version:
            raise InputError(
                f"{self.name}: its files differ from those that the run began with. Give every "
                "worker the same files, and do not edit them during a run."
            )
        return known[0]


def _load(name: str, directory: str) -> tuple[Callable, str]:
    """The function as its files now stand, and its version."""
    module_name = name.rpartition(".")[0]
    if not all(part.isidentifier() for part in name.split(".")):
        raise InputError(f"{name!r} is not a function's name. Write my_module.function.")
    if module_name == "__main__":
        raise InputError(
            f"{name}: workers cannot import a notebook or a running script. Move the function to "
            "a file such as my_module.py, and name it my_module.function."
        )
    with _lock, _searching_first(directory):
        source = _find(name, directory)
        module, seen = _modules.get(source, (None, {}))
        now = _digests(_with_neighbours(source))
        if module is not None and now.items() <= seen.items():
            now |= _digests(_declared(name, module, source))
        if module is None or not now.items() <= seen.items():
            _forget(module_name, [*now, *seen], first=module is None)
            with _explaining(name):
                module = importlib.import_module(module_name)
            now = _digests([*_with_neighbours(source), *_declared(name, module, source)])
            others = _digests(file for file in seen.keys() - now.keys() if file.is_file())
            _modules[source] = module, others | now
        _functions[name, directory] = loaded = _member(name, module), digest(*now.values())
    return loaded


@contextmanager
def _searching_first(directory: str) -> Iterator[None]:
    sys.path.insert(0, directory)
    try:
        yield
    finally:
        sys.path.remove(directory)


@contextmanager
def _explaining(name: str) -> Iterator[None]:
    """Turn whatever a user's module raises into one line."""
    try:
        yield
    except (Exception, SystemExit) as error:
        reason = " ".join(f"{type(error).__name__}: {error}".split())
        raise InputError(f"{name}: importing its module raised {reason}") from error


def _find(name: str, directory: str) -> Path:
    """The module's file, found without importing anything."""
    parts = name.split(".")[:-1]
    importlib.invalidate_caches()
    spec = PathFinder.find_spec(parts[0], [directory])
    if spec is None or spec.origin is None:  # a bare folder yields to a module, as in `import`
        spec = PathFinder.find_spec(parts[0])
    if spec is None and parts[0] != "__main__":
        with suppress(ValueError):  # editable installs have finders of their own
            spec = importlib.util.find_spec(parts[0])
    if spec is not None and (rival := sys.modules.get(parts[0])) is not None:
        places = spec.submodule_search_locations or [str(spec.origin)]
        theirs = list(getattr(rival, "__path__", [getattr(rival, "__file__", None)]))
        if set(places).isdisjoint(theirs):
            if _is_library(parts[0]):
                raise InputError(f"{name}: a library is already named {parts[0]}. Rename yours.")
            for each in [key for key in sys.modules if key.partition(".")[0] == parts[0]]:
                del sys.modules[each]
    for part in parts[1:]:
        spec = spec and PathFinder.find_spec(part, list(spec.submodule_search_locations or []))
    if spec is None or not spec.has_location or spec.origin is None:
        raise InputError(
            f"{name}: there is no {'/'.join(parts)}.py in {directory} or on sys.path. "
            "Put it there, on every worker."
        )
    return Path(spec.origin)


def _is_library(module_name: str) -> bool:
    """Whether an imported module belongs to Python, to ccdist or to an installed package."""
    file = Path(getattr(sys.modules.get(module_name), "__file__", None) or "")
    return module_name.partition(".")[0] in {*sys.stdlib_module_names, "ccdist"} or any(
        file.is_relative_to(sysconfig.get_path(kind)) for kind in ("purelib", "platlib")
    )


def _with_neighbours(source: Path) -> list[Path]:
    """A module's file, and those in its folder that it imports, directly or not."""
    files = [source]
    for file in files:
        with suppress(SyntaxError, ValueError):  # the import reports these
            for node in ast.walk(ast.parse(file.read_bytes())):
                if isinstance(node, ast.Import | ast.ImportFrom):
                    names = [getattr(node, "module", None), *(each.name for each in node.names)]
                    beside = [source.with_name(f"{n.split('.')[-1]}.py") for n in names if n]
                    files += [each for each in beside if each not in files and each.is_file()]
    return files


def _member(name: str, module: ModuleType) -> Callable:
    function_name = name.rpartition(".")[2]
    function = getattr(module, function_name, None)
    if not callable(function):
        known = [key for key, value in vars(module).items() if callable(value)]
        raise InputError(
            f"{name}: {module.__file__} has no function {function_name!r}. "
            f"{suggest(function_name, known)}"
        )
    return function


def _declared(name: str, module: ModuleType, source: Path) -> list[Path]:
    """The files in the function's `depends_on`, a folder standing for all that it holds."""
    declared = getattr(_member(name, module), "depends_on", ())
    files = []
    for entry in [declared] if isinstance(declared, str | Path) else declared:
        path = source.parent / entry
        if not path.exists():
            raise InputError(f"{name}: depends_on names {path}, which does not exist. Correct it.")
        found = sorted(path.rglob("*")) if path.is_dir() else [path]
        files += [file for file in found if file.is_file() and file.suffix != ".pyc"]
    return files


def _digests(files: Iterable[Path]) -> Digests:
    digests = {}
    for file in files:
        with file.open("rb") as stream:
            digests[file] = hashlib.file_digest(stream, xxhash.xxh3_64).hexdigest()
    return digests


def _forget(module_name: str, files: list[Path], *, first: bool) -> None:
    """Make the next import read these files afresh. Libraries stay, bar an edited module itself."""
    if first and _is_library(module_name):
        return
    sources = {str(file) for file in files if file.suffix == ".py"}
    for source in sources:
        # Bytecode is matched by size and by time in whole seconds, so it can miss a quick edit.
        with suppress(OSError):
            Path(importlib.util.cache_from_source(source)).unlink()
    stems = set() if "." in module_name else {Path(source).stem for source in sources}
    for key, module in list(sys.modules.items()):
        listed = key in stems or getattr(module, "__dict__", {}).get("__file__") in sources
        if key == module_name or (listed and key != "__main__" and not _is_library(key)):
            sys.modules.pop(key, None)
            package, _, child = key.rpartition(".")
            if getattr(sys.modules.get(package), child, None) is module:
                delattr(sys.modules[package], child)
