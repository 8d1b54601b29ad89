"""What is left of frame differences, cell by cell, once the frame's own edges have explained what they can."""

import cv2
import numpy as np

FLOOR = 0.01  # squared 8-bit levels: below this, energies are rounding
RIDGE = 0.02
ROWS_AT_ONCE = 4  # of cells: few enough to stay in the processor's cache


def shapes_of(grey: np.ndarray) -> list[np.ndarray]:
    """A change of level, of gain, of position or of blur adds some mixture of these to a frame."""
    orders = [(1, 0), (0, 1), (2, 0), (0, 2), (1, 1)]
    derivatives = [cv2.Sobel(grey, cv2.CV_32F, *order, scale=1 / 8 if sum(order) == 1 else 1 / 4) for order in orders]
    return [np.ones_like(grey), (grey - 128) / 8, *derivatives]


def unexplained(images: list[np.ndarray], cell: int, depth: int) -> list[np.ndarray]:
    """Cues from images that were halved `depth` times, over windows that grow with the depth.

    They are the frame's shapes; the earlier and later differences under each of two motions; and the first motion's
    later difference, moved onto its earlier one.
    """
    products = cell_products(images, cell >> depth)
    for _ in range(depth):
        products = _with_neighbours(_with_neighbours(products).swapaxes(2, 3)).swapaxes(2, 3)
    centred = without_first(products, 1)
    cues = [level(energy) for energy in (centred[0, 0], centred[1, 1] + centred[2, 2], centred[3, 3] + centred[4, 4])]
    for left in (centred[6:, 6:], without_first(centred, 6, RIDGE)):
        for i, j in ((0, 1), (2, 3)):
            cues += [level(np.minimum(left[i, i], left[j, j])), level(np.maximum(left[i, i], left[j, j]))]
        cues += [left[i, j] / np.sqrt(np.abs(left[i, i] * left[j, j]) + 1e-4) for i, j in ((0, 1), (2, 3), (0, 4))]
        cues.append(level(left[0, 0] + left[4, 4] - 2 * left[0, 4]))
    return cues


def cell_products(images: list[np.ndarray], cell: int) -> np.ndarray:
    """The mean product of every two images in every cell: images x images x rows x columns."""
    count, (rows, columns) = len(images), (side // cell for side in images[0].shape)
    products = np.empty((count, count, rows, columns), np.float32)
    whole_row = np.dtype((np.void, 4 * cell))  # copying a cell's row as one item is several times as fast
    for top in range(0, rows, ROWS_AT_ONCE):
        strips = np.stack([image[top * cell : (top + ROWS_AT_ONCE) * cell] for image in images])
        by_cell = strips.view(whole_row).reshape(count, -1, cell, columns).transpose(1, 3, 0, 2)
        cells = np.ascontiguousarray(by_cell).view(np.float32)
        products[:, :, top : top + ROWS_AT_ONCE] = (cells @ cells.swapaxes(2, 3)).transpose(2, 3, 0, 1) / cell**2
    return products


def without_first(products: np.ndarray, count: int, ridge: float = 0) -> np.ndarray:
    """From images x images x cells, the products of the other images' residuals, after least squares on the first."""
    for _ in range(count):
        shared = products[0, 1:]
        products = products[1:, 1:] - shared[:, None] * (shared / (products[0, 0] + ridge))
    return products


def level(energy: np.ndarray) -> np.ndarray:
    return np.asarray(np.log(np.maximum(energy, 0) + FLOOR))


def _with_neighbours(values: np.ndarray) -> np.ndarray:
    padded = np.concatenate([values[..., :1], values, values[..., -1:]], axis=-1)
    return np.asarray((padded[..., :-2] + padded[..., 2:] + values) / 3)
