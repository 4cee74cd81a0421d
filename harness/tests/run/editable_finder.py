"""Finds a module by a table of full paths, as the finder of an editable install does."""

import sys
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_file_location

MAPPING = {"found": "PROJECT/other/found"}


class Finder:
    """Comes after Python's own finders."""

    @staticmethod
    def find_spec(name: str, *_: object) -> "ModuleSpec | None":
        """Return the place of a module that the table has."""
        return spec_from_file_location(name, MAPPING[name] + ".py") if name in MAPPING else None


sys.meta_path.append(Finder)
