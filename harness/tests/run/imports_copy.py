"""Fails unless the project's modules come from the folder in which this script runs."""

import os
import sys

import found
import outside
import plain

assert os.path.samefile(plain.__file__, "src/plain.py"), plain.__file__
assert os.path.samefile(found.__file__, "other/found.py"), found.__file__
assert outside.__file__.endswith("beside/outside.py")
assert os.path.isdir(os.path.join(sys.prefix, "conda-meta"))
assert os.path.isfile(os.path.join(sys.prefix, "nvvm", "x"))
