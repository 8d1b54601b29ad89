"""The names of the precisions, apart from the manifest, which is too slow to import for `--help`."""

from typing import Literal

Precision = Literal["fp32", "fp16", "int8", "w8a8", "w8a16", "int4", "palette8", "palette6", "palette4", "mixed"]
