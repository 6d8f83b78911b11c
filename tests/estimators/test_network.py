import numpy as np
from numpy.testing import assert_allclose

from ccdist.estimators import network


def test_backward__matches_finite_differences():
    rng = np.random.default_rng(0)
    layers = [
        each + rng.normal(0, 0.1, each.shape) for each in network.new_layers([3, 5, 4, 2], rng)
    ]
    inputs, targets = rng.normal(size=(7, 3)), rng.normal(size=(7, 2))

    def loss(step):
        moved = [each + step * along for each, along in zip(layers, direction, strict=True)]
        misses = network.forward(moved, inputs)[-1] - targets
        return np.sqrt((misses**2).sum(axis=1) + 0.01).mean()

    direction = [rng.normal(size=each.shape) for each in layers]
    values = network.forward(layers, inputs)
    gradients, _ = network.backward(
        layers, values, network.distance_gradient(values[-1] - targets, 0.1)
    )
    slope = sum(map(np.vdot, gradients, direction))
    assert_allclose(slope, (loss(1e-6) - loss(-1e-6)) / 2e-6, rtol=1e-5)


def test_adam__finds_the_bottom_of_a_bowl():
    arrays, bottom = [np.zeros((2, 2), np.float32), np.zeros(1, np.float32)], (1.5, -2)
    optimiser = network.Adam(arrays, steps=300, rate=0.1, decay=0)
    for _ in range(300):
        optimiser.step([arrays[0] - bottom[0], 100 * (arrays[1] - bottom[1])])
    assert_allclose(arrays[0], 1.5, atol=1e-3)
    assert_allclose(arrays[1], -2, atol=1e-3)


def test_layers_of__keeps_networks_apart():
    model = network.named("a", [1, 2]) | network.named("a1", [3])
    assert [network.layers_of(name, model) for name in ("a", "a1", "b")] == [[1, 2], [3], []]
