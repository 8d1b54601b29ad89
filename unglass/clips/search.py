"""Look through a clip for a pair that is worth cleaning, or say why it has none."""

from typing import NamedTuple

from unglass.clips.clip import Clip
from unglass.clips.live import moment_of
from unglass.clips.pairing import Choice, choose_pair
from unglass.clips.stretch import Stretch, read_stretch, stretch_centres
from unglass.detection.detector import MIN_FRAMES, Detector, Tally
from unglass.runtime.errors import UnglassError
from unglass.runtime.photos import Photo
from unglass.runtime.progress import Report

DETECTED_FRAMES = 9
_TOO_LITTLE_MOTION = "there is too little motion; step a few centimetres sideways while recording"
_NOTHING_TO_TRACK = "there is nothing to track: the frames are blank, featureless or unrelated"
_NO_REFLECTION = "no reflection was found moving over the scene"


class Found(NamedTuple):
    choice: Choice
    stretch: Stretch  # the chosen frames
    unfit_because: str | None


def search(clip: Clip, frame: int | None, still: Photo | None, detect: bool, report: Report) -> Found:
    """From the first stretch that has a good pair; failing that, from the one that came closest."""
    centres, tried = stretch_centres(clip) if frame is None else [frame], list[Found]()
    for done, centre in enumerate(centres):
        report("choosing a pair", done, len(centres))
        stretch = read_stretch(clip, centre)
        moment = frame if still is None else moment_of(still, stretch if frame is None else {frame: stretch[frame]})
        if (still is not None and moment is None) or (choice := choose_pair(stretch, moment)) is None:
            continue
        chosen = {index: stretch[index] for index in (choice.frame, *choice.partners)}
        tried.append(Found(choice, chosen, unfit_because(choice, stretch, detect)))
        if choice.promising and not tried[-1].unfit_because:
            return tried[-1]
    if not tried and still is not None:
        raise UnglassError(f"the photo matches no frame of {clip.path}; give the Live Photo's own movie")
    if not tried:
        index = max(stretch, key=lambda index: stretch[index].sharpness) if frame is None else frame
        return Found(Choice(index, [index], 0.0, moved=False), stretch, _NOTHING_TO_TRACK)
    best = max(tried, key=lambda found: (not found.unfit_because, found.choice.moved, found.choice.confidence))
    if best.unfit_because and len(centres) > 1:
        return best._replace(unfit_because=f"in {len(centres)} stretches of the clip, {best.unfit_because}")
    return best


def unfit_because(choice: Choice, stretch: Stretch, detect: bool) -> str | None:
    """A camera at rest is no obstacle in itself: the reflection may have moved instead."""
    if not choice.moved and not choice.promising:
        return _TOO_LITTLE_MOTION
    if not detect or len(stretch) < MIN_FRAMES or _shows_reflection(stretch, choice):
        return None
    if not choice.moved:
        return _TOO_LITTLE_MOTION
    return _NO_REFLECTION


def _shows_reflection(stretch: Stretch, choice: Choice) -> bool:
    """The detector's verdict on a few evenly spaced frames that span the pair."""
    indices, steps = list(stretch), DETECTED_FRAMES - 1
    first, last = sorted(map(indices.index, (choice.frame, choice.partner)))
    stride = max(1, (last - first) // steps)
    start = max(0, min((first + last - steps * stride) // 2, len(indices) - 1 - steps * stride))
    tally = Tally()
    for detection in Detector().detect(stretch[index].rgb for index in indices[start::stride][:DETECTED_FRAMES]):
        tally.add(detection)
    return tally.verdict == "reflection"
