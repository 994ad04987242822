"""Orientations in 3D, and the grouping of a 3D refinement's particles by projection direction."""

import numpy as np

from cryobake.arrays import Floats, Indices


def euler_matrices(angles_deg: Floats) -> Floats:
    """Turn (n, 3) RELION angles (rot, tilt, psi) into (n, 3, 3) matrices.

    The rows of a matrix are the image's x axis, its y axis and the projection direction, in the
    map's (x, y, z).
    """
    rot, tilt, psi = np.radians(angles_deg).T
    return np.asarray(_turn(psi, 0, 1) @ _turn(tilt, 2, 0) @ _turn(rot, 0, 1))


def rotation_matrices(vectors: Floats) -> Floats:
    """Turn cryoSPARC's (n, 3) poses, an axis times an angle in radians, into the same matrices."""
    angle = np.linalg.norm(vectors, axis=1)[:, None, None]
    cross = np.cross(vectors[:, None], np.eye(3))
    first, second = np.sinc(angle / np.pi), np.sinc(angle / (2 * np.pi)) ** 2 / 2
    return np.asarray(np.eye(3) + first * cross + second * cross @ cross)


def spread_angles(count: int, *, hemisphere: bool = False) -> Floats:
    """Return (count, 3) angles in degrees with evenly spread directions, and psi 0."""
    steps = np.arange(count) + 0.5
    tilt = np.degrees(np.arccos(1 - steps / count * (1 if hemisphere else 2)))
    golden_angle_deg = 180 * (3 - np.sqrt(5))
    return np.stack([steps * golden_angle_deg % 360, tilt, np.zeros(count)], axis=1)


def group_by_direction(
    matrices: Floats, classes: Indices, step_deg: float
) -> tuple[Indices, Floats]:
    """Split each 3D class into cells of the sphere about `step_deg` wide.

    Returns class numbers and in-plane angles in degrees. A class that lies in one cell keeps its
    number if all do; otherwise cells are numbered from 1 by 3D class, tilt and rot.

    The angles are not the refinement's psi. Two particles of one cell can differ in rot, by any
    amount near a pole, so each is turned onto the frame of its cell's most central particle.
    """
    directions = matrices[:, 2]
    rot, tilt = _rot_and_tilt(directions)
    band = np.rint(tilt / step_deg).astype(np.int64)
    cells_in_band = np.maximum(1, np.rint(360 / step_deg * np.sin(np.radians(band * step_deg))))
    cell = (np.rint(rot / 360 * cells_in_band) % cells_in_band).astype(np.int64)
    numbers, rank = np.unique(classes, return_inverse=True)
    key = (rank * (band.max() + 1) + band) * (cell.max() + 1) + cell
    _, group = np.unique(key, return_inverse=True)

    centres = np.stack([np.bincount(group, axis) for axis in directions.T], axis=1)
    order = np.lexsort((-np.einsum("ij,ij->i", directions, centres[group]), group))
    central = order[np.searchsorted(group[order], np.arange(len(centres)))]
    frames = euler_matrices(np.stack([rot, tilt, np.zeros_like(rot)], axis=1)[central])
    turn = matrices[:, :2] @ frames[group, :2].transpose(0, 2, 1)
    psi_deg = np.degrees(np.arctan2(turn[:, 0, 1] - turn[:, 1, 0], turn[:, 0, 0] + turn[:, 1, 1]))
    return classes if len(centres) == len(numbers) else group + 1, psi_deg


def grouping_note(listed: Indices, grouped: Indices, step_deg: float) -> list[str]:
    """Return the sentence that says so, if `group_by_direction` made classes of its own."""
    if np.array_equal(listed, grouped):
        return []
    return [
        f"The particles have 3D orientations, so they were grouped by projection direction "
        f"into {grouped.max():,} classes about {step_deg:g}° wide."
    ]


def _rot_and_tilt(directions: Floats) -> tuple[Floats, Floats]:
    x, y, z = directions.round(12).T + 0.0  # at a pole, rounding errors and -0.0 would choose rot
    return np.degrees(np.arctan2(y, x)), np.degrees(np.arctan2(np.hypot(x, y), z))


def _turn(angle: Floats, first: int, second: int) -> Floats:
    matrices = np.tile(np.eye(3), (len(angle), 1, 1))
    matrices[:, first, first] = matrices[:, second, second] = np.cos(angle)
    matrices[:, first, second] = np.sin(angle)
    matrices[:, second, first] = -np.sin(angle)
    return matrices
