"""Hidden names beside an output that is being written, and which of them a killed run left behind."""

import glob
import os
import secrets
import zlib
from pathlib import Path
from typing import Literal

Role = Literal["partial", "earlier"]
CLOCK_SLACK = 5  # seconds; some file systems keep coarse times


def beside(path: Path, role: Role) -> Path:
    return path.parent / f"{_prefix(path, role)}{os.getpid()}-{secrets.token_hex(3)}"


def abandoned(path: Path, role: Role) -> list[Path]:
    drafts = path.parent.glob(f"{glob.escape(_prefix(path, role))}[0-9]*-*")
    return [draft for draft in drafts if not _is_in_use(draft)]


def _prefix(path: Path, role: Role) -> str:
    """A long name is cut to fit, and its checksum keeps it apart from others."""
    return f".{path.name[:50]}.{role}-{zlib.crc32(os.fsencode(path.name)):08x}-"


def _is_in_use(draft: Path) -> bool:
    import psutil  # few runs find any draft

    try:
        writer = psutil.Process(int(draft.name.split("-")[-2]))
        # Containers hand out the same process numbers again and again.
        return writer.status() != psutil.STATUS_ZOMBIE and writer.create_time() < draft.stat().st_ctime + CLOCK_SLACK
    except psutil.NoSuchProcess:
        return False
    except psutil.AccessDenied, OSError, ValueError:
        return True
