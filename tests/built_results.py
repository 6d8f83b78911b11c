"""Result sets built by hand, for the tests of analyses and reports."""

import numpy as np
import xarray as xr

from ccdist.core.angles import recovery_error, reproduction_error, unit
from ccdist.core.status import Status

HOSTILE = ["<script>alert(1)</script>", "=1+1", "a_b&c%", "[red]x", "$\\bad$", "\x1b[31mred", "a|b"]


def from_errors(recovery, reproduction=None, **rows):
    """Results with the given errors by label. NaN stands for a failure."""
    errors = np.array(list(recovery.values()), np.float32).T
    other = errors if reproduction is None else np.array(reproduction, np.float32).T
    dims = ("image", "estimator")
    labels = np.array(list(recovery), object)
    return xr.Dataset(
        {
            "recovery_error": (dims, errors),
            "reproduction_error": (dims, other),
            "status": (dims, np.where(np.isnan(errors), Status.INVALID, 0).astype(np.uint8)),
        },
        {
            "image": [f"image{index}" for index in range(len(errors))],
            "estimator": labels,
            "key": ("estimator", labels),
            "algorithm": ("estimator", labels),
            **{name: ("image", np.array(values)) for name, values in rows.items()},
        },
    )


def relit_sweep(scenes=6, lights=4):
    """Scenes under every light. Grey world is off by a fixed gain in each scene."""
    random = np.random.default_rng(0)
    sweep = [(o, p, s) for o in (0, 1) for p in (1, 2, np.inf) for s in (0, 1, 2) if s or not o]
    labels = ["grey_world", *(f"grey_edge:order={o},p={p:g},sigma={s}" for o, p, s in sweep)]
    order, p, sigma = np.array([sweep[0], *sweep], float).T
    truth = unit(np.tile(random.uniform(0.3, 1, (lights, 3)), (scenes, 1)))
    gains = np.repeat(random.uniform(0.85, 1.15, (scenes, len(labels), 3)), lights, axis=0)
    gains[:, 2:] *= random.uniform(0.97, 1.03, gains[:, 2:].shape)
    gains[:, 1] = gains[:, 0]
    estimate = unit(truth[:, None] * gains).astype(np.float32)
    dims = ("image", "estimator")

    def text(values):
        return np.array(values, np.dtypes.StringDType())

    pairs = [(f"scene{s}", f"light{k}") for s in range(scenes) for k in range(lights)]
    return xr.Dataset(
        {
            "estimate": ((*dims, "channel"), estimate),
            "truth": (("image", "channel"), truth.astype(np.float32)),
            "status": (dims, np.zeros(estimate.shape[:2], np.uint8)),
            "recovery_error": (dims, recovery_error(estimate, truth[:, None]).astype("f4")),
            "reproduction_error": (dims, reproduction_error(estimate, truth[:, None]).astype("f4")),
        },
        {
            "image": text(["/".join(pair) for pair in pairs]),
            "scene": ("image", text([scene for scene, _ in pairs])),
            "illuminant": ("image", text([light for _, light in pairs])),
            "fold": ("image", text([str(index // lights % 3) for index in range(len(pairs))])),
            "estimator": text(labels),
            "algorithm": ("estimator", text([label.split(":")[0] for label in labels])),
            "key": ("estimator", text([labels[1], *labels[1:]])),
            "order": ("estimator", order),
            "p": ("estimator", p),
            "sigma": ("estimator", sigma),
            "channel": ["r", "g", "b"],
        },
        {"dataset": "built", "truth": "exact", "folds": "by scene", "preprocessing": "none"},
    )


def as_superpixels(results, per_image=3):
    """The same results with each image repeated as several superpixels."""
    count = results.sizes["image"]
    rows = xr.DataArray(np.repeat(np.arange(count), per_image), dims="superpixel")
    return results.isel(image=rows).assign_coords(
        label=("superpixel", np.tile(np.arange(per_image), count)),
        pixels=("superpixel", np.full(count * per_image, 100)),
    )


def chunked(results, rows=5, estimators=4):
    """As a store opens: lazy data in several chunks, and loaded coordinates."""
    row = "superpixel" if "superpixel" in results.dims else "image"
    return results.chunk({row: rows, "estimator": estimators}).assign_coords(results.coords)


def with_hostile_names(results):
    """Markup and formulas in every place where a user's text goes."""
    results = results.isel(estimator=slice(2, 2 + len(HOSTILE)))
    scenes = np.unique(results["scene"].values.astype(object), return_inverse=True)[1]
    images = [f"{HOSTILE[index % len(HOSTILE)]}{index}" for index in range(len(scenes))]
    return results.assign_coords(
        estimator=np.array(HOSTILE, object),
        image=np.array(images, object),
        scene=("image", np.array(HOSTILE, object)[scenes]),
    ).assign_attrs(dataset="<img src=x onerror=alert(1)>", truth=HOSTILE[0])


def without_truth(results):
    names = ("truth", "recovery_error", "reproduction_error")
    return results.assign({name: results[name] * np.nan for name in names})
