"""Prints a digest of the packages, and the real interpreter, which a launcher such as pyenv's hides.

The digest is of each file's stamp. With an argument, the inode and the change time are left out: in
an image they differ from host to host, and the image's digest stands for them.
"""

import hashlib
import os
import sys


def stamp(path: str) -> "tuple[int, ...]":
    """Return what changes whenever the file does."""
    file = os.stat(path)
    of_this_machine = () if sys.argv[1:] else (file.st_ino, file.st_ctime_ns)
    return (file.st_size, file.st_mtime_ns, *of_this_machine)


digest = hashlib.sha256(sys.version.encode())
for top in filter(None, sys.path):
    for folder, inner, names in os.walk(top):
        inner[:] = sorted(name for name in inner if name != "__pycache__")
        for path in filter(os.path.exists, (os.path.join(folder, it) for it in sorted(names))):
            digest.update(ascii((path, *stamp(path))).encode())
print(digest.hexdigest(), sys.executable)
