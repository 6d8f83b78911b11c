import itertools

import numpy as np
import pytest

from ccdist.core import veksler


def energy(labels, pairs):
    first, second, weights = pairs
    return (weights * (labels[..., first] != labels[..., second])).sum(axis=-1)


@pytest.mark.parametrize("seed", range(8))
def test_expand__finds_the_best_of_all_moves(seed):
    random = np.random.default_rng(seed)
    pairs = veksler.neighbour_pairs(random.random((3, 4, 3)))
    labels = random.integers(0, 3, 12)
    offers = np.where(random.random(12) < 0.7, 1, labels)
    moves = np.where(list(itertools.product([False, True], repeat=12)), offers, labels)
    assert energy(veksler.expand(labels, offers, pairs), pairs) == energy(moves, pairs).min()


def test_graph_cut_superpixels__energy_never_rises(monkeypatch):
    expand, energies = veksler.expand, []

    def watched(labels, offers, pairs):
        expanded = expand(labels, offers, pairs)
        energies.append(energy(expanded, pairs))
        return expanded

    monkeypatch.setattr(veksler, "expand", watched)
    blocks = np.random.default_rng(0).random((7, 9, 3)).repeat(6, 0).repeat(7, 1)
    labels = veksler.graph_cut_superpixels(blocks, (5, 7))
    assert energies == sorted(energies, reverse=True)
    assert energies[-1] < energies[0]
    assert np.bincount(labels.ravel()).max() <= 17 * 18  # the size of a window
