"""JSON files that carry a format version."""

import json
from pathlib import Path

from pydantic import BaseModel, ConfigDict, ValidationError

from unglass.runtime.errors import UnglassError, explained


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    def write(self, path: Path) -> None:
        path.write_text(self.model_dump_json(indent=1) + "\n", encoding="utf-8")


def read_record[Kind: Record](kind: type[Kind], path: Path, newest_version: int) -> Kind:
    with explained(f"cannot read {path}", OSError, ValueError):
        content = json.loads(path.read_bytes())
    version = content.get("format_version") if isinstance(content, dict) else None
    if isinstance(version, int) and version > newest_version:
        raise UnglassError(f"{path} has format version {version}, and this unglass reads {newest_version}; upgrade it")
    try:
        return kind.model_validate(content)
    except ValidationError as error:
        problem = error.errors()[0]
        place = "".join(f"{part}: " for part in problem["loc"])
        raise UnglassError(f"{path} is damaged: {place}{problem['msg'].removeprefix('Value error, ')}") from None
