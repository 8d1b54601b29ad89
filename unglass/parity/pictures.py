"""Pictures for people to look at."""

from PIL import Image, ImageDraw

from unglass.runtime.photos import Photo

_GAP, _CAPTION = 6, 30


def side_by_side(panels: dict[str, Photo]) -> Photo:
    """Photos of one size in a row, each under its title."""
    width, height = next(iter(panels.values())).pixels.size
    sheet = Image.new("RGB", (len(panels) * (width + _GAP) - _GAP, height + _CAPTION), "white")
    for index, (title, photo) in enumerate(panels.items()):
        left = index * (width + _GAP)
        sheet.paste(photo.pixels, (left, _CAPTION))
        ImageDraw.Draw(sheet).text((left + 4, 4), title, "black", font_size=18)
    return Photo(sheet)
