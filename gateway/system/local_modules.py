"""Modules beside a configuration file, where another folder may have modules of the same names.

A folder joins `sys.path`, unless one of its names already leads to another folder. Then its modules go into
a package of their own, and their imports of each other are led there too.
"""

import builtins
import hashlib
import importlib
import importlib.util
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader, all_suffixes
from pathlib import Path
from types import ModuleType
from typing import Any

_INSTALLED = {"site-packages", "dist-packages"}

_packages: dict[Path, "_FolderPackage"] = {}


def import_local(name: str, folder: Path) -> ModuleType:
    """The module `name` as `folder` sees it: an installed one, or else its own."""
    folder = folder.resolve()
    importlib.invalidate_caches()
    if folder not in _packages and any(_clashes(folder, own) for own in _names(folder)):
        _packages[folder] = _FolderPackage(folder)
    if package := _packages.get(folder):
        package.homes.clear()  # Files may have been added.
        return package.import_module(name)
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    return importlib.import_module(name)


class _FolderPackage:
    """It is the finder of its own modules, and gives each an `__import__` that knows the folder."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._name = f"_rushlight_{hashlib.sha256(bytes(folder)).hexdigest()[:12]}"
        self.homes: dict[str, str] = {}
        """For each top-level name asked for so far, its full name."""
        self._importlib = ModuleType("importlib")
        vars(self._importlib).update(
            import_module=self.import_module, __getattr__=lambda name: getattr(importlib, name)
        )
        sys.modules[self._name] = root = ModuleType(self._name)
        root.__path__ = [str(folder)]
        sys.meta_path.insert(0, self)

    def import_module(self, name: str, package: str | None = None) -> ModuleType:
        return importlib.import_module(self._full_name(name), package)

    def find_spec(self, name: str, path: Sequence[str] | None, target: Any = None) -> ModuleSpec | None:
        if not name.startswith(f"{self._name}."):
            return None
        spec = PathFinder.find_spec(name, path)
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _Loader(name, spec.loader.path, vars(builtins) | {"__import__": self._import})
        return spec

    def _import(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> ModuleType:
        if level:
            return __import__(name, globals, locals, fromlist, level)
        module = __import__(self._full_name(name), globals, locals, fromlist)
        if not fromlist:  # `import a.b` binds `a`.
            module = sys.modules[self._full_name(name.partition(".")[0])]
        return self._importlib if module is importlib else module

    def _full_name(self, name: str) -> str:
        top, dot, rest = name.partition(".")
        if top not in self.homes:
            self.homes[top] = f"{self._name}.{top}" if self._is_own(top) else top
        return self.homes[top] + dot + rest

    def _is_own(self, name: str) -> bool:
        if not name.isidentifier() or _is_installed(name) or not _has_module(self._folder, name):
            return False
        # A program that has imported the very file must share its objects with the gateway.
        return name not in sys.modules or _found_in(name) != {self._folder}


class _Loader(SourceFileLoader):
    def __init__(self, name: str, path: str, own_builtins: dict[str, Any]) -> None:
        super().__init__(name, path)
        self._builtins = own_builtins

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__builtins__"] = self._builtins
        super().exec_module(module)


def _names(folder: Path) -> Iterator[str]:
    with suppress(OSError):
        for entry in folder.iterdir():
            name, dot, suffix = entry.name.partition(".")
            if name.isidentifier() and not name.startswith("__") and dot + suffix in ("", *all_suffixes()):
                yield name


def _clashes(folder: Path, name: str) -> bool:
    return bool(_found_in(name) - {folder}) and not _is_installed(name) and _has_module(folder, name)


def _has_module(folder: Path, name: str) -> bool:
    is_file = any((folder / f"{name}{suffix}").is_file() for suffix in all_suffixes())
    return is_file or any((folder / name).rglob("*.py"))


def _is_installed(name: str) -> bool:
    is_known = name in sys.stdlib_module_names or name == "rushlight"
    return is_known or any(folder.name in _INSTALLED for folder in _found_in(name))


def _found_in(name: str) -> set[Path]:
    """The folders from which a plain `import name` takes it. A namespace package may have several."""
    try:
        spec = importlib.util.find_spec(name)
    except (ImportError, ValueError):
        return set()
    if spec is None:
        return set()
    places = spec.submodule_search_locations or ([spec.origin] if spec.origin and spec.has_location else [])
    return {Path(place).parent.resolve() for place in places}
