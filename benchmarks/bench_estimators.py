"""Every estimator on each size and type of image, masked and not, and fusion by itself."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from benchmarks import trained
from benchmarks.harness import Figure, best_times
from benchmarks.images import chart, photo
from benchmarks.plain import PEERS
from ccdist.core.angles import unit
from ccdist.core.frame import Preprocessing, prepare
from ccdist.estimators import training
from ccdist.estimators.estimator import Estimator
from ccdist.estimators.method import Training
from ccdist.estimators.spec import resolve

SIZES = {"a thumbnail": (32, 48), "3 MP": (1500, 2000), "24 MP": (4000, 6000)}
REPEATS = {"a thumbnail": 5, "3 MP": 2, "24 MP": 1}
WHITE_LEVELS = {"uint8": 255, "uint16": 65535, "float32": 1}
FUSION_ROWS = 1000


def figures() -> Iterator[Figure]:
    estimators = trained.every_estimator()
    for size, shape in SIZES.items():
        images = {dtype: photo(*shape, dtype) for dtype in WHITE_LEVELS}
        forms = {dtype: (image, None) for dtype, image in images.items()}
        forms |= {f"{dtype}, masked": (image, chart(*shape)) for dtype, image in images.items()}
        for name, estimator in estimators.items():
            rivals = {form: partial(_answer, estimator, *given) for form, given in forms.items()}
            if name in PEERS:
                rivals["peer"] = partial(PEERS[name], images["uint16"])
            seconds = best_times(*rivals.values(), repeats=REPEATS[size])
            times = {form: 1000 * each for form, each in zip(rivals, seconds, strict=True)}
            work = f"`{name}`{' with its inputs' if estimator.inputs else ''} on {size}, uint16"
            target, slowest = _target(name, size), max(forms, key=times.__getitem__)
            yield Figure(work, times["uint16"], "ms", "OpenCV and NumPy", times.get("peer"), target)
            yield Figure(f"... its slowest form: {slowest}", times[slowest], "ms", target=target)
    yield from _fusion()


def _answer(estimator: Estimator, pixels: np.ndarray, exclude: np.ndarray | None) -> object:
    """Preprocessing counts, and so does enlarging a map. The warm-up does any training."""
    frame = prepare(pixels, Preprocessing(white_level=WHITE_LEVELS[pixels.dtype.name]), exclude)
    return trained.apply(estimator, frame)


def _target(name: str, size: str) -> str:
    if size != "3 MP" or name.startswith("fusion"):
        return ""
    return "30 ms" if name.startswith("auto") else "300 ms"


def _fusion() -> Iterator[Figure]:
    from sklearn.ensemble import GradientBoostingRegressor, RandomForestRegressor
    from sklearn.multioutput import MultiOutputRegressor

    random = np.random.default_rng(0)
    truth = unit(np.exp(random.normal(0, 0.25, (2 * FUSION_ROWS, 3))))
    inputs = unit(truth[:, None] * np.exp(random.normal(0, 0.08, (len(truth), 7, 3))))
    features = (inputs / inputs.sum(axis=-1, keepdims=True))[..., :2].reshape(len(truth), -1)
    targets = truth[:, :2] / truth.sum(axis=1, keepdims=True)
    seen, new = slice(FUSION_ROWS), slice(FUSION_ROWS, None)
    examples = Training({"inputs": inputs[seen]}, truth[seen], np.arange(FUSION_ROWS))
    boosting = GradientBoostingRegressor(
        n_estimators=200, max_depth=20, learning_rate=0.02, min_samples_split=10,
        max_features="sqrt",
    )  # fmt: skip
    peers = {
        "fusion_forest": RandomForestRegressor(100, max_depth=50, max_features="sqrt"),
        "fusion_boosting": MultiOutputRegressor(boosting),
    }
    for name, peer in peers.items():
        (estimator,) = resolve(name)
        fit = partial(training.fit, estimator, examples)
        predict = partial(training.predict, estimator, fit(), {"inputs": inputs[new]}, FUSION_ROWS)
        for step, ours, theirs in (
            ("fit", fit, partial(peer.fit, features[seen], targets[seen])),
            ("predict", predict, partial(peer.predict, features[new])),
        ):
            value, peer_value = (1000 * each for each in best_times(ours, theirs, repeats=2))
            work = f"`{name}`: {step}, {FUSION_ROWS:,} rows"
            yield Figure(work, value, "ms", "scikit-learn", peer_value)
