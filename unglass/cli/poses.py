"""`pose`, and the options that describe a motion log."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

import typer

import unglass
from unglass.runtime.errors import UnglassError

TimesOption = Annotated[
    tuple[float, float] | None,
    typer.Option(
        metavar="T1 T2",
        help="The shutters, or a clip's first and last, in seconds since the log's first row.",
        show_default="EXIF's",
    ),
]
OrientationOption = Annotated[
    int | None,
    typer.Option(
        min=1, max=8, help="How the phone was held, as its EXIF tag: 6 upright, 8 upside down, 1 or 3 sideways."
    ),
]
FrontOption = Annotated[
    bool | None, typer.Option("--front/--rear", help="Which camera.", show_default="EXIF's, or rear")
]
FormatOption = Annotated[str | None, typer.Option(help="What the log's numbers mean, where it does not say.")]
UnitOption = Annotated[Literal["s", "ms", "us", "ns"] | None, typer.Option(help="Of the log's times, likewise.")]
GyroUnitOption = Annotated[
    str | None,
    typer.Option(
        metavar="UNIT",
        help="Of a gyroscope's rates: rad/s, deg/s, mdps, rpm, or one count's value, as '0.061 deg/s'.",
        show_default="the log's, or rad/s",
    ),
]


def pose(
    log: Annotated[Path, typer.Argument(help="A motion log (a file, folder or zip) or a capture file.")],
    times: TimesOption = None,
    orientation: OrientationOption = None,
    photos: Annotated[
        tuple[Path, Path] | None, typer.Option(metavar="VIEW1 VIEW2", help="Take times and orientation from these.")
    ] = None,
    front: FrontOption = None,
    log_format: FormatOption = None,
    time_unit: UnitOption = None,
    gyro_unit: GyroUnitOption = None,
) -> None:
    """Print camera 2's direction and rotation, in camera 1's axes. Without photos, the phone is taken as upright."""
    found = unglass.read_pose(
        log,
        times,
        photos=photos,
        orientation=orientation,
        front=front,
        log_format=log_format,
        time_unit=time_unit,
        gyro_unit=gyro_unit,
    )
    if found is None:
        raise UnglassError(f"{log} records neither the phone's attitude nor its lenses' calibration")
    print(json.dumps(asdict(found)))
