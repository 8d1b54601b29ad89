"""A frame as it is analysed, and the cells that it is divided into."""

from typing import NamedTuple

import cv2
import numpy as np

SIDE = 384
CELL = 8


class View(NamedTuple):
    grey: np.ndarray  # uint8, for tracking
    smooth: np.ndarray  # float32, less the finest detail, which resampling and compression do not keep
    chroma: np.ndarray  # red and blue less green, at half the size
    looks: list[np.ndarray]  # for each cell: its darkest, brightest and mean levels, and its colourfulness

    @classmethod
    def of(cls, frame: np.ndarray) -> View:
        scale = min(1, SIDE / max(frame.shape[:2]))
        size = [max(CELL, round(side * scale / CELL)) * CELL for side in frame.shape[1::-1]]
        small = cv2.resize(frame, size, interpolation=cv2.INTER_AREA)
        grey = cv2.cvtColor(small, cv2.COLOR_RGB2GRAY)
        chroma = cv2.transform(cv2.pyrDown(small).astype(np.float32), np.array([[1.0, -1, 0], [0, -1, 1]]))
        channels, square = cv2.split(small), np.ones((CELL + 1, CELL + 1), np.uint8)
        levels = cv2.erode(np.minimum.reduce(channels), square), cv2.dilate(np.maximum.reduce(channels), square), grey
        looks = [np.sqrt(cell_means(image.astype(np.float32))) for image in levels]
        looks.append(np.log1p(cell_means(np.abs(chroma), CELL // 2).sum(axis=2)))
        return cls(grey, cv2.GaussianBlur(grey.astype(np.float32), (5, 5), 0.7), chroma, looks)


def cell_means(image: np.ndarray, cell: int = CELL) -> np.ndarray:
    return np.asarray(cv2.resize(image, None, fx=1 / cell, fy=1 / cell, interpolation=cv2.INTER_AREA))
