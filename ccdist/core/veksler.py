"""Compact superpixels by graph cuts: Veksler, Boykov and Mehrani, ECCV 2010.

Overlapping patches are stitched so that their seams are short and follow edges. The energy is the
summed weight of the neighbouring pairs whose labels differ, and each patch in turn takes over the
pixels that lower it most (an alpha-expansion). Patches whose windows do not overlap expand in
one minimum cut, so the number of cuts does not grow with the number of superpixels.

Unlike in the authors' code, patches stay on a regular grid, and contrast is measured in colour.
"""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import breadth_first_order, maximum_flow

SWEEPS = 2
SMOOTHNESS = 10  # how much more a seam costs on a flat surface than along an edge
PERIOD = 2  # a patch stays inside a window that is this many cells wide

Pairs = tuple[np.ndarray, np.ndarray, np.ndarray]  # two flat pixel indices, and a weight


def graph_cut_superpixels(colours: np.ndarray, cells: tuple[int, int]) -> np.ndarray:
    """Labels (y, x) for `colours` (y, x, 3), from one patch for each of `cells` (rows, columns)."""
    height, width = colours.shape[:2]
    row, column = np.arange(height) * cells[0] // height, np.arange(width) * cells[1] // width
    labels = (row[:, None] * cells[1] + column).ravel()
    pairs = neighbour_pairs(colours)
    for _ in range(SWEEPS):
        for phase in np.ndindex(min(PERIOD, cells[0]), min(PERIOD, cells[1])):
            rows, columns = map(_claims, (height, width), cells, phase)
            inside = (rows[:, None] >= 0) & (columns >= 0)
            offers = np.where(inside, rows[:, None] * cells[1] + columns, -1).ravel()
            labels = expand(labels, np.where(offers < 0, labels, offers), pairs)
    return labels.reshape(height, width)


def neighbour_pairs(colours: np.ndarray) -> Pairs:
    """Every pair of 8-neighbours once, with the whole-number cost of a seam between them."""
    index = np.arange(colours[..., 0].size, dtype=np.int32).reshape(colours.shape[:2])
    sides = [(index[:, :-1], index[:, 1:]), (index[:-1], index[1:])]
    corners = [(index[:-1, :-1], index[1:, 1:]), (index[:-1, 1:], index[1:, :-1])]
    first, second = (
        np.concatenate([pair[end].ravel() for pair in sides + corners]) for end in (0, 1)
    )
    flat = colours.reshape(-1, 3)
    contrast = np.linalg.norm(flat[first] - flat[second], axis=-1)
    straight = sum(pair[0].size for pair in sides)
    typical = max(contrast[:straight].mean(), 1e-6)
    weights = SMOOTHNESS * np.exp(-0.5 * (contrast / typical) ** 2) + 1
    weights[straight:] /= np.sqrt(2)
    return first, second, np.rint(weights).astype(np.int32)


def expand(labels: np.ndarray, offers: np.ndarray, pairs: Pairs) -> np.ndarray:
    """The labelling of least energy in which each pixel keeps its label or takes its offer.

    Neighbours that are both offered a change must be offered the same label.
    """
    free = offers != labels
    count = int(free.sum())
    touched = np.flatnonzero(free[pairs[0]] | free[pairs[1]])
    p, q, weight = (part[touched] for part in pairs)
    neither = weight * (labels[p] != labels[q])
    only_p = weight * (offers[p] != labels[q])
    only_q = weight * (labels[p] != offers[q])
    both = free[p] & free[q]
    # Splitting each pair's cost evenly leaves no flow to push through a region's interior.
    link = np.where(both, only_p + only_q - neither, 0)
    taking = np.bincount(p, 2 * (only_p - neither) - link, len(labels))
    taking += np.bincount(q, 2 * (only_q - neither) - link, len(labels))
    taking = taking[free].astype(np.int32)
    node = (np.cumsum(free) - 1).astype(np.int32)
    linked = link > 0
    p, q, link = node[p[linked]], node[q[linked]], link[linked]
    source, sink = np.int32(count), np.int32(count + 1)
    eager, reluctant = (np.flatnonzero(side).astype(np.int32) for side in (taking < 0, taking > 0))
    tails = np.concatenate([p, q, np.full_like(eager, source), reluctant])
    heads = np.concatenate([q, p, eager, np.full_like(reluctant, sink)])
    capacities = np.concatenate([link, link, -taking[eager], taking[reluctant]])
    graph = csr_array((capacities, (tails, heads)), shape=(count + 2, count + 2))
    residual = graph - maximum_flow(graph, source, sink).flow
    reached = breadth_first_order(residual > 0, source, return_predecessors=False)
    takers = np.flatnonzero(free)[reached[1:]]
    expanded = labels.copy()
    expanded[takers] = offers[takers]
    return expanded


def _claims(size: int, cells: int, phase: int) -> np.ndarray:
    """Along one axis, the cell of this phase whose window holds each pixel, or -1."""
    position = (np.arange(size) + 0.5) * cells / size - 0.5
    claims = phase + PERIOD * np.floor((position - phase) / PERIOD + 0.5).astype(int)
    # A pixel of no window lies between any two, so that their expansions are independent.
    claims[np.flatnonzero(np.diff(claims))] = -1
    return np.where(claims < cells, claims, -1)
