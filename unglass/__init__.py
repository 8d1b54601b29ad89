"""Remove window reflections from two photos taken a step apart."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from unglass.runtime.errors import UnglassError as UnglassError

if TYPE_CHECKING:
    from unglass.clips.cleaning import clean_clip as clean_clip
    from unglass.clips.clock import ClipLog as ClipLog
    from unglass.clips.detecting import detect_clip as detect_clip
    from unglass.clips.retiming import retime_clip as retime_clip
    from unglass.parity.verify import assert_parity as assert_parity
    from unglass.runtime.motion.log import read_pose as read_pose
    from unglass.runtime.motion.samples import pose_between as pose_between
    from unglass.runtime.motion.samples import pose_from_android_lenses as pose_from_android_lenses
    from unglass.runtime.motion.samples import pose_from_ios_extrinsics as pose_from_ios_extrinsics
    from unglass.runtime.motion.stream import PoseStream as PoseStream
    from unglass.runtime.pose import Pose as Pose
    from unglass.runtime.remover import Remover as Remover
    from unglass.runtime.remover import Result as Result

# ONNX Runtime reports its use to Microsoft, unless this is set before it loads.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

_HOMES = {
    "ClipLog": "clips.clock",
    "Pose": "runtime.pose",
    "PoseStream": "runtime.motion.stream",
    "Remover": "runtime.remover",
    "Result": "runtime.remover",
    "UnglassError": "runtime.errors",
    "assert_parity": "parity.verify",
    "clean_clip": "clips.cleaning",
    "detect_clip": "clips.detecting",
    "pose_between": "runtime.motion.samples",
    "pose_from_android_lenses": "runtime.motion.samples",
    "pose_from_ios_extrinsics": "runtime.motion.samples",
    "read_pose": "runtime.motion.log",
    "retime_clip": "clips.retiming",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    """Import on first use, so that `unglass --help` loads neither NumPy nor ONNX Runtime."""
    if name not in _HOMES:
        raise AttributeError(f"module 'unglass' has no attribute {name!r}")
    return getattr(import_module(f"unglass.{_HOMES[name]}"), name)
