"""Prints where this interpreter keeps its parts, as one line of JSON."""

import json
import os
import site
import sys


def site_folders() -> "list[str]":
    """Return the folders of installed packages, the one that wins first."""
    user = [site.getusersitepackages()] if site.ENABLE_USER_SITE else []
    return [folder for folder in user + site.getsitepackages() if os.path.isdir(folder)]


print(
    json.dumps(
        {
            "program": os.path.realpath(sys.executable),
            "prefix": sys.prefix,
            "standard": os.path.dirname(os.__file__),
            "sites": site_folders(),
            "platlibdir": getattr(sys, "platlibdir", "lib"),
        }
    )
)
