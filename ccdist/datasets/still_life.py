"""A small ray tracer for the demo: glossy balls on a tiled table, lit from both sides."""

from dataclasses import dataclass

import numpy as np

EYE = np.array([0, 2.6, -6.5], np.float32)
WALL = 3.2  # its distance behind the table's centre
LAMPS = np.array([[-5, 4.2, -3], [5, 3.8, -2.5]], np.float32)
NEUTRALS = (18, 19, 20, 21)  # patches of the ColorChecker
SAMPLES = 2  # rays per pixel along each axis


@dataclass(frozen=True)
class StillLife:
    """What each ray sees: a ColorChecker patch (y, x), and each lamp's light (lamp, y, x).

    `diffuse` light is coloured by the patch, and `gloss` keeps the lamp's own colour.
    """

    patches: np.ndarray
    diffuse: np.ndarray
    gloss: np.ndarray

    def photograph(self, charts: np.ndarray, lights: np.ndarray) -> np.ndarray:
        """Linear RGB, given each lamp's `charts` (lamp, 24, 3) and `lights` (lamp, 3)."""
        lamps = zip(charts.astype(np.float32), self.diffuse, strict=True)
        matte = sum(chart.take(self.patches, axis=0) * shade[..., None] for chart, shade in lamps)
        return _pixels(matte + np.tensordot(self.gloss, lights.astype(np.float32), (0, 0)))

    def light_map(self, lights: np.ndarray) -> np.ndarray:
        """The photograph of the same scene painted matte white."""
        return _pixels(np.tensordot(self.diffuse, lights, (0, 0)))


def arrange(patches: tuple[int, ...], shape: tuple[int, int], seed: int) -> StillLife:
    """A random scene for pictures of `shape`, mostly in the colours of the given `patches`."""
    random = np.random.default_rng(seed)
    balls = _scatter_balls(random)
    rays = _rays(shape)
    to_wall = (WALL - EYE[2]) / rays[2]
    to_table = EYE[1] / np.maximum(-rays[1], 1e-6)
    depth, on_table = np.minimum(to_wall, to_table), to_table < to_wall
    normals = np.array([np.zeros_like(depth), on_table, on_table - 1.0], np.float32)
    seen = _backdrop(_column(EYE) + depth * rays, on_table, patches, random)
    shiny = np.zeros_like(depth)
    colours = random.permutation(np.resize([*patches, NEUTRALS[1]], len(balls)))
    for (centre, radius), colour in zip(balls, colours, strict=True):
        along = np.tensordot(centre - EYE, rays, 1)
        inside = radius**2 - np.sum((centre - EYE) ** 2) + along**2
        distance = along - np.sqrt(np.maximum(inside, 0))
        hit = (inside > 0) & (distance < depth)
        depth[hit], seen[hit], shiny[hit] = distance[hit], colour, random.uniform(0.15, 0.6)
        normals[:, hit] = ((EYE - centre)[:, None] + distance[hit] * rays[:, hit]) / radius
    points = _column(EYE) + depth * rays
    diffuse, gloss = zip(
        *(_shade(lamp, points, normals, rays, balls) for lamp in LAMPS), strict=True
    )
    return StillLife(seen, np.array(diffuse), np.array(gloss) * shiny)


def _scatter_balls(random: np.random.Generator) -> list[tuple[np.ndarray, float]]:
    balls: list[tuple[np.ndarray, float]] = []
    for radius in np.linspace(0.95, 0.3, 9).tolist():
        for x, z in random.uniform((-2.5, -1.9 * (1.2 - radius)), (2.5, 2.1), (20, 2)):
            centre = np.array([x, radius, z], np.float32)
            if all(np.linalg.norm(centre - other) > radius + size + 0.1 for other, size in balls):
                balls.append((centre, radius))
                break
    return balls


def _rays(shape: tuple[int, int]) -> np.ndarray:
    """Unit directions (3, y, x) from an eye that looks a little downwards."""
    height, width = SAMPLES * shape[0], SAMPLES * shape[1]
    row, column = np.indices((height, width), np.float32)
    right, up = 0.85 * (column / width - 0.5), 0.85 * (height / 2 - row) / width
    return _normalised(np.array([right, 0.96 * up - 0.26, 0.96 + 0.26 * up]))


def _backdrop(
    points: np.ndarray, on_table: np.ndarray, patches: tuple[int, ...], random: np.random.Generator
) -> np.ndarray:
    """Chequered tiles, before a plain wall with a row of coloured cards."""
    x, y, z = points
    turn, size = random.uniform(0, np.pi / 2), random.uniform(0.7, 1.3)
    u, v = x * np.cos(turn) + z * np.sin(turn), z * np.cos(turn) - x * np.sin(turn)
    tiles = np.array([random.choice(NEUTRALS[1:]), patches[0]])
    table = tiles[(np.floor(u / size) + np.floor(v / size)).astype(int) % 2]
    slot = x / 1.2 + random.random()
    on_card = (np.abs(y - 1.75) < 0.5) & (slot - np.floor(slot) < 0.78)
    cards = random.choice([*patches, *random.integers(0, 24, 4)], 12)
    wall = np.where(on_card, cards[np.floor(slot).astype(int) % 12], patches[1])
    return np.where(on_table, table, wall)


def _shade(
    lamp: np.ndarray,
    points: np.ndarray,
    normals: np.ndarray,
    rays: np.ndarray,
    balls: list[tuple[np.ndarray, float]],
) -> tuple[np.ndarray, np.ndarray]:
    """One lamp's diffuse light, with soft shadows and a little bounce, and its highlights."""
    offsets = _column(lamp) - points
    towards, strength = _normalised(offsets), (45 / _dot(offsets, offsets)) ** 1.5
    direct = strength.copy()
    for centre, radius in balls:
        to_ball = _column(centre) - points
        along = _dot(to_ball, towards)
        clearance = np.sqrt(np.maximum(_dot(to_ball, to_ball) - along**2, 0)) - radius
        penumbra = np.clip(0.5 + clearance / (0.25 * np.abs(along) + 1e-3), 0, 1)
        direct *= np.where(along > 0, penumbra, 1)
    facing = _dot(normals, towards)
    diffuse = direct * np.maximum(facing, 0) + strength * (0.14 + 0.06 * facing)
    return diffuse, direct * np.exp(
        90 * (_dot(normals, _normalised(towards - rays)) - 1).clip(-0.5)
    )


def _pixels(samples: np.ndarray) -> np.ndarray:
    offsets = np.ndindex(SAMPLES, SAMPLES)
    return np.mean([samples[row::SAMPLES, column::SAMPLES] for row, column in offsets], axis=0)


def _column(vector: np.ndarray) -> np.ndarray:
    return vector[:, None, None]


def _dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.einsum("iyx,iyx->yx", first, second)


def _normalised(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.sqrt(_dot(vectors, vectors))
