import csv
import itertools

import imagecodecs
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from benchmarks.baselines import SWEEP, opencv_sweep, scipy_loop, scipy_magnitude
from benchmarks.images import photo
from ccdist.core.angles import recovery_error, unit
from ccdist.core.filters import minkowski_valid
from ccdist.core.frame import Frame, Preprocessing
from ccdist.core.regions import WHOLE_IMAGE, Regions
from ccdist.core.status import Status
from ccdist.estimators.families.minkowski import estimate
from ccdist.estimators.spec import resolve
from ccdist.exceptions import InputError

MIXED = "grey_edge:order=0..2,p=0.01+0.5+1+2.5+7+10+11+1000+1e300+inf,sigma=0+0.4+2.5"
EXACT = 1e-4  # degrees


def sweep_of(specs):
    return [estimator.params for estimator in resolve(specs)]


def run(specs, pixels, regions=WHOLE_IMAGE, exclude=None, **settings):
    return estimate(Frame(pixels, Preprocessing(**settings), exclude), regions, sweep_of(specs))


def by_definition(specs, frame, labels):
    """Lights (region, member, 3) from SciPy in float64, NaN where no pixel counts."""
    sweep = sweep_of(specs)
    lights = np.full((labels.max() + 1, len(sweep), 3), np.nan)
    for member, params in enumerate(sweep):
        size = scipy_magnitude(frame.linear.astype(float), params["order"], params["sigma"])
        counted, p = minkowski_valid(frame, params["sigma"]), params["p"]
        for region in np.unique(labels[counted]):
            values = size[counted & (labels == region)]
            peak = values.max(axis=0)
            lights[region, member] = peak * ((values / peak) ** p).mean(axis=0) ** (1 / p)
    return lights


def assert_same_lights(found, expected, degrees=EXACT):
    assert_array_equal(np.isnan(found), np.isnan(expected))
    assert np.nanmax(recovery_error(found, expected)) < degrees


def blocks(height, width, size):
    y, x = np.indices((height, width))
    labels = np.unique((y + x // 3) // size * width + x // size, return_inverse=True)[1]
    return Regions(labels.astype(np.int32), labels.max() + 1)


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ("grey_world", (0.567889135, 0.724964853, 0.389779286)),
        ("general_grey_world:p=6,sigma=2", (0.561191428, 0.727202031, 0.395273812)),
        ("grey_edge:order=1,p=1,sigma=1", (0.562200004, 0.763307296, 0.318265812)),
        ("grey_edge:order=2,p=5,sigma=2", (0.546189704, 0.760834494, 0.350439268)),
        ("grey_edge:order=1,p=inf,sigma=1.5", (0.578732186, 0.687136563, 0.439217942)),
    ],
)
def test_estimate__matches_the_authors_code(spec, expected):
    y, x, c = np.indices((48, 64, 3))
    steps = 1 + (x // 8 * (3 + 2 * c) + y // 6 * (5 + c**2) + c) % 11
    pixels = (steps * (300, 400, 200) + 20 * (x * y % 7)).astype(np.uint16)
    assert_allclose(run(spec, pixels, white_level=65535).rgb[0, 0], expected, atol=5e-7)


@pytest.mark.parametrize("dtype", ["u1", "u2", "f4", "f8"])
def test_estimate__follows_the_definition_across_tiles(dtype):
    pixels = photo(141, 531, dtype)
    exclude = np.zeros((141, 531), bool)
    exclude[50:135, 230:300] = exclude[3::7, 5::11] = True
    top = float(pixels.max())
    settings = Preprocessing(black_level=top // 100, white_level=top, gains=(1.5, 1, 0.75))
    frame, specs = Frame(pixels, settings, exclude), "grey_edge:order=0..2,p=1+7+2.5+inf,sigma=0+2"
    expected = by_definition(specs, frame, np.zeros(frame.shape, int))
    assert_same_lights(estimate(frame, WHOLE_IMAGE, sweep_of(specs)).rgb, expected)


@pytest.mark.parametrize("scattered", [False, True])
def test_estimate__a_region_sums_its_own_pixels_responses(scattered):
    frame, regions = Frame(photo(139, 45), Preprocessing(white_level=65535)), blocks(139, 45, 21)
    if scattered:
        regions = Regions(np.random.default_rng(0).integers(20, size=(139, 45), dtype=np.int32), 20)
    found = estimate(frame, regions, sweep_of(MIXED))
    assert_same_lights(found.rgb, by_definition(MIXED, frame, regions.labels), 1e-3)


def test_estimate__one_region_is_the_whole_image():
    pixels, one = photo(40, 50), Regions(np.zeros((40, 50), np.int32), 1)
    assert_array_equal(run(MIXED, pixels, one).rgb, run(MIXED, pixels).rgb)


@pytest.mark.parametrize("regions", [WHOLE_IMAGE, blocks(150, 290, 60)])
def test_estimate__does_not_depend_on_the_rest_of_the_sweep(regions):
    exclude = np.hypot(*(np.indices((150, 290)) - 90)) < 45
    frame = Frame(photo(150, 290), Preprocessing(white_level=65535), exclude)
    sweep = sweep_of([MIXED, "white_patch:percentile=90"])
    alone = [estimate(frame, regions, [params]).rgb for params in sweep]
    assert_array_equal(estimate(frame, regions, sweep).rgb, np.concatenate(alone, axis=1))


@pytest.mark.parametrize(
    ("dtype", "scale"), [("f4", 1e-30), ("f4", 1e-9), ("f4", 3e38), ("f8", 1e-300), ("f8", 1e300)]
)
def test_estimate__ignores_exposure(dtype, scale):
    pixels = photo(40, 50, dtype)
    assert_same_lights(run(MIXED, pixels * scale).rgb, run(MIXED, pixels).rgb, 1e-3)


def test_estimate__is_exact_in_a_dark_region_beside_a_bright_one():
    pixels, exclude = photo(40, 80, np.float32), np.zeros((40, 80), bool)
    exclude[:, 30:50] = True
    halves = Regions((np.indices((40, 80))[1] >= 40).astype(np.int32), 2)
    dimmed = np.where(halves.labels[..., None], pixels * 2.0**-95, pixels)
    found, expected = (run(MIXED, image, halves, exclude).rgb for image in (dimmed, pixels))
    assert_same_lights(found, expected)


def test_estimate__is_exact_for_one_hot_pixel_in_a_dim_image():
    pixels = np.full((400, 300, 3), 1e-3, np.float32)
    pixels[200, 150] = 1e4, 1, 1e-3
    frame, specs = Frame(pixels, Preprocessing()), "shades_of_grey:p=1..10+0.5+40"
    expected = by_definition(specs, frame, np.zeros(frame.shape, int))
    assert_allclose(run(specs, pixels).rgb, unit(expected), rtol=1e-5)


@pytest.mark.parametrize("black", [100, 100.5])
def test_grey_world__does_not_wrap_below_the_black_level(black):
    pixels = np.full((5, 40, 3), (150, 180, 130), np.uint8)
    pixels[2, [3, 20]] = 7
    expected = np.subtract((150, 180, 130), black)
    assert_same_lights(run("grey_world", pixels, black_level=black).rgb[0, 0], expected)


@pytest.mark.parametrize(("dtype", "height"), [(np.uint8, 700), (np.uint16, 70_000)])
def test_grey_world__does_not_overflow_in_a_tall_bright_image(dtype, height):
    colour = np.iinfo(dtype).max // np.array([1, 2, 3])
    found = run("grey_world", np.full((height, 3, 3), colour, dtype))
    assert_allclose(found.rgb[0, 0], unit(colour), 1e-6)


def test_estimate__ignores_what_is_under_the_mask_at_any_sigma():
    pixels, exclude = photo(120, 130), np.zeros((120, 130), bool)
    exclude[35:85, 40:90] = True
    painted = np.where(exclude[..., None], np.uint16([65535, 0, 0]), pixels)
    specs = "grey_edge:order=0..2,p=1+inf,sigma=0+1+20"
    found, expected = (run(specs, x, exclude=exclude, white_level=65535) for x in (painted, pixels))
    assert_array_equal(found.rgb, expected.rgb)


def test_estimate__flat_image_has_a_colour_but_no_edges_even_at_the_masks_rim():
    pixels = np.full((30, 40, 3), (2448, 2848, 2348), np.uint16)
    pixels[10:20, 10:20] = 9000, 2000, 2000
    found = run(MIXED, pixels, exclude=pixels[..., 0] == 9000, black_level=2048)
    edges = np.array([params["order"] > 0 for params in sweep_of(MIXED)])
    assert (found.status[0, edges] == Status.NO_SIGNAL).all()
    assert recovery_error(found.rgb[0, ~edges], (400, 800, 300)).max() < EXACT


@pytest.mark.parametrize(
    ("shape", "value", "status"),
    [
        ((20, 20), 0, Status.NO_SIGNAL),
        ((20, 20), 255, Status.NO_PIXELS),
        ((2, 50), 9, Status.NO_PIXELS),
        ((1, 1), 9, Status.NO_PIXELS),
    ],
)
def test_estimate__says_why_there_is_no_answer(shape, value, status):
    pixels = np.full((*shape, 3), value, np.uint8)
    assert (
        run([MIXED, "white_patch:percentile=50"], pixels, white_level=255).status == status
    ).all()


@pytest.mark.parametrize("regions", [WHOLE_IMAGE, blocks(30, 41, 10)])
def test_white_patch__percentile_matches_numpy(regions):
    frame = Frame(photo(30, 41), Preprocessing(white_level=65535))
    found = estimate(frame, regions, sweep_of("white_patch:percentile=50+99.5")).rgb
    labels = np.zeros(frame.shape) if regions.labels is None else regions.labels
    expected = np.full(found.shape, np.nan)
    for region in range(regions.count):
        if len(values := frame.linear[minkowski_valid(frame, 0) & (labels == region)]):
            expected[region] = np.percentile(values, [50, 99.5], axis=0)
    assert_same_lights(found, expected)


@pytest.mark.parametrize(
    "specs",
    [
        ("grey_world", "shades_of_grey:p=1", "grey_edge:order=0,p=1.0,sigma=0.1"),
        ("white_patch", "white_patch:percentile=100", "general_grey_world:p=inf,sigma=0"),
    ],
)
def test_resolve__equivalent_labels_share_a_key(specs):
    assert len({estimator.key for estimator in resolve(specs)}) == 1


@pytest.mark.parametrize("spec", ["grey_edge:sigma=0.1", "grey_edge:sigma=51", "grey_edge:p=0"])
def test_resolve__refuses_meaningless_parameters(spec):
    with pytest.raises(InputError, match=spec):
        resolve(spec)


@pytest.mark.parametrize("baseline", [opencv_sweep, scipy_loop])
def test_baselines__compute_the_same_sweep(baseline):
    pixels = photo(50, 70)
    assert_same_lights(run(SWEEP, pixels, white_level=65535).rgb[0], baseline(pixels))


def test_estimate__matches_the_authors_code_on_photographs(real_data):
    with (real_data / "oracle/estimates.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["estimator"].startswith("grey_edge")]
    assert len(rows) == 400
    for image, group in itertools.groupby(rows, lambda row: row["image"]):
        first, *_ = cases = list(group)
        found = run(
            [case["estimator"] for case in cases],
            imagecodecs.imread(real_data / image),
            exclude=imagecodecs.imread(real_data / first["exclude"]) if first["exclude"] else None,
            black_level=float(first["black_level"]),
            white_level=float(first["white_level"]),
            mask_fill="none",
        )
        expected = [[float(case[channel]) for channel in "rgb"] for case in cases]
        assert_same_lights(found.rgb[0], expected)


def test_grey_world__has_its_known_error_on_gehler_shi(real_data):
    paths = sorted((real_data / "gehler-shi-thumbs").glob("0*.png"))
    lights = [run("grey_world", imagecodecs.imread(x), exclude_zeros=True).rgb[0, 0] for x in paths]
    errors = recovery_error(lights, [np.loadtxt(path.with_suffix(".txt")) for path in paths])
    assert_allclose([errors.mean(), np.median(errors)], [4.82, 3.64], atol=0.005)
