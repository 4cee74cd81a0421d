"""Makes this machine's Python import a project's copy where it would import the original.

An editable install or PYTHONPATH leads to the original. Python runs this module as it starts, and
the file `original` beside it holds the project's path.
"""

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import module_from_spec, spec_from_file_location

HERE = os.path.dirname(__file__)
COPY = os.environ["WARPCHECK_PROJECT"]
with open(os.path.join(HERE, "original"), encoding="utf-8") as file:
    ORIGINAL = file.read()


def is_under(path: str, folder: str) -> bool:
    """Return whether the path is the folder or lies in it."""
    return (path + "/").startswith(folder + "/")


# An environment or warpcheck's own folders may lie in the project, and are no part of its copy.
APART = [
    folder
    for folder in map(os.path.realpath, (sys.prefix, sys.base_prefix, COPY))
    if folder != ORIGINAL and is_under(folder, ORIGINAL)
]


def in_copy(path: str) -> str:
    """Return the path's place in the copy, or the path itself if it has none."""
    real = os.path.realpath(path) if os.path.isabs(path) else path
    is_installed = "site-packages" in real.split("/")
    if not is_under(real, ORIGINAL) or is_installed or any(is_under(real, it) for it in APART):
        return path
    return COPY + real[len(ORIGINAL) :]


class CopyFinder:
    """Asks the other finders, and moves what they find in the original."""

    @classmethod
    def find_spec(cls, name: str, path: object = None, target: object = None) -> "ModuleSpec | None":
        """Return the module's place, as the import system asks for it."""
        finders = [it for it in sys.meta_path if it is not cls and hasattr(it, "find_spec")]
        # A finder that comes earlier has been asked, and may be the one that asks now.
        earlier = sys.meta_path[: sys.meta_path.index(cls)] if cls in sys.meta_path else []
        specs = (it.find_spec(name, path, target) for it in finders if it not in earlier)
        spec = next(filter(None, specs), None)
        if spec is None or not spec.has_location or in_copy(spec.origin) == spec.origin:
            return spec
        folders = spec.submodule_search_locations
        moved = None if folders is None else [in_copy(folder) for folder in folders]
        return spec_from_file_location(name, in_copy(spec.origin), submodule_search_locations=moved)


sys.path[:] = [in_copy(path) for path in sys.path if path != HERE]
if any("editable" in name for name in sys.modules):
    sys.meta_path.insert(0, CopyFinder)

HIDDEN = PathFinder.find_spec("sitecustomize")
if HIDDEN is not None:
    HIDDEN.loader.exec_module(module_from_spec(HIDDEN))
