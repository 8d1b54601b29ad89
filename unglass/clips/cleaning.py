"""One clean photo from a video, a burst or a Live Photo."""

from dataclasses import dataclass, replace

from unglass.clips.clock import ClipLog
from unglass.clips.live import as_seen_by_still
from unglass.clips.opening import File, open_clip
from unglass.clips.pairing import included_model
from unglass.clips.search import search
from unglass.clips.video import Video
from unglass.runtime.errors import UnglassError
from unglass.runtime.mask import fit_mask, load_mask
from unglass.runtime.photos import View, load_photo
from unglass.runtime.pose import Pose
from unglass.runtime.progress import Report, silent
from unglass.runtime.remover import OVERRIDE_HINT, Cleaner, Result, check_options

_TONE_MAPPED = "the video is HDR, and the photo is tone-mapped to SDR"


@dataclass(frozen=True)
class CleanedClip:
    result: Result
    frame: int  # the one that was cleaned, or at which the still was taken
    partner: int  # view 2; `frame` itself if no frames match
    pose: Pose | None  # from the one to the other, by the log
    notes: list[str]  # what the user should be told, besides `result.notes`
    partners: list[int]  # all further views, starting with `partner`


def clean_clip(
    source: File,
    *,
    frame: int | None = None,
    still: View | None = None,
    log: ClipLog | None = None,
    detect: bool = True,
    remover: Cleaner | None = None,
    strength: float = 1.0,
    mask: View | None = None,
    min_confidence: float | None = None,
    report: Report = silent,
) -> CleanedClip:
    """Clean `frame`, or else the best one; or a Live Photo's `still`, with partners from its movie.

    With `detect`, the photo is left unchanged unless the detector sees a reflection. `strength`, `mask` and
    `min_confidence` are as for `Remover.remove`; a `min_confidence` of 0 also overrides the detector.
    """
    check_options(strength, min_confidence)
    mask_photo = None if mask is None else load_mask(mask)
    clip, photo = open_clip(source, report), None if still is None else load_photo(still)
    clip.need_frames(2, "cleaning one")
    if frame is not None and not 0 <= frame < len(clip):
        raise UnglassError(f"{clip.path} has frames 0 to {len(clip) - 1}, and no frame {frame}")
    forced, remover = min_confidence == 0, remover or included_model()
    choice, stretch, unfit_because = search(clip, frame, photo, detect and not forced, report)
    frame, partners = choice.frame, choice.partners[: remover.max_view_count - 1]
    poses = [log.pose(clip, frame, partner) if log and partner != frame else None for partner in partners]

    skipped = unfit_because and not forced
    if photo is None:
        indices = sorted({frame} if skipped else {frame, *partners})
        photos = dict(zip(indices, clip.photos(indices), strict=True))
        photo, views = photos[frame], [photos[index] for index in partners if not skipped]
    else:
        views = [as_seen_by_still(photo, stretch[frame], stretch[index]) for index in partners if not skipped]
    if skipped:
        if mask_photo:
            fit_mask(mask_photo, photo.pixels.size)  # an invalid mask is refused whatever the verdict
        result = Result(
            photo, photo, (mask_photo.source if mask_photo else None,), None, f"{unfit_because}{OVERRIDE_HINT}"
        )
    else:
        result = remover.remove(
            photo, views, poses, strength=strength, mask=mask_photo, min_confidence=min_confidence, report=report
        )

    names = [
        f"frame {index}" + ("" if isinstance(clip, Video) else f" ({clip.name(index)})") for index in (frame, *partners)
    ]
    first = names[0] if still is None else f"the still, taken at {names[0]}"
    notes = [
        f"it is {first}"
        if result.unchanged_because or partners == [frame]
        else f"from {first}, with {', '.join(names[1:])}"
    ]
    notes += [_TONE_MAPPED] if still is None and isinstance(clip, Video) and clip.colours.hdr else []
    result = replace(result, _sources=(*result._sources, photo.source, *clip.files))
    return CleanedClip(result, frame, partners[0], poses[0], notes, partners)
