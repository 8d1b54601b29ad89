"""Reading and writing photos, upright and with their metadata."""

from unglass.runtime.photos.formats import FORMATS, output_format
from unglass.runtime.photos.photo import Photo
from unglass.runtime.photos.reading import View, load_photo, second_view_in

__all__ = ["FORMATS", "Photo", "View", "load_photo", "output_format", "second_view_in"]
