"""Many pairs' results in one picture."""

from collections.abc import Sequence

from PIL import Image

from unglass.evaluation.pairs import Outcome
from unglass.parity.pictures import side_by_side
from unglass.runtime.photos import Photo

MAX_ROWS = 48


def contact_sheet(outcomes: Sequence[Outcome]) -> Photo:
    """A row a pair, the smallest gain first."""
    rows = [_row(outcome) for outcome in sorted(outcomes, key=_gain)[:MAX_ROWS]]
    sheet = Image.new("RGB", (max(row.width for row in rows), rows[0].height * len(rows)), "white")
    for index, row in enumerate(rows):
        sheet.paste(row, (0, index * row.height))
    return Photo(sheet)


def _gain(outcome: Outcome) -> float:
    return outcome.after.matched_psnr - outcome.before.matched_psnr if outcome.after and outcome.before else 0


def _row(outcome: Outcome) -> Image.Image:
    verdict = "left unchanged" if outcome.unchanged_because else "cleaned"
    verdict += f", {_gain(outcome):+.2f} dB matched" if outcome.before else ""
    titles = {"view 1": f"view 1 of {outcome.name[-28:]}", "cleaned": verdict}
    return side_by_side({titles.get(role, role): Photo(image) for role, image in outcome.thumbnails.items()}).pixels
