"""One settings model for study.toml, the command's flags and the Python keywords."""

import json
import os
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from ccdist.core.frame import Encoding, MaskFill
from ccdist.exceptions import InputError, suggest
from ccdist.locations import absolute, is_remote, refuse_credentials
from ccdist.store.objects import MARKER

MAX_SUPERPIXELS = 5_000
SUFFIX = ".ccdist"


def _as_list(value: Any) -> Any:
    several = isinstance(value, Iterable) and not isinstance(value, str | Mapping)
    return list(value) if several else [value]


def _as_conditions(value: Any) -> dict[str, list[str]]:
    if isinstance(value, Mapping):
        return {column: [str(each) for each in _as_list(some)] for column, some in value.items()}
    conditions: dict[str, list[str]] = {}
    for condition in _as_list(value):
        column, equals, wanted = str(condition).partition("=")
        if not equals:
            raise ValueError("write it as COLUMN=VALUE")
        conditions.setdefault(column.strip(), []).append(wanted.strip())
    return conditions


def _as_number(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("give a number")
    return value


def _as_folds(value: Any) -> str:
    text = str(value)
    if text in ("official", "scene", "camera") or (text.isdecimal() and int(text) >= 2):
        return text
    raise ValueError("use official, scene, camera or a number of folds from 2")


Specs = Annotated[list[str], BeforeValidator(_as_list)]
Level = Annotated[float, BeforeValidator(_as_number)]
Count = Annotated[int, BeforeValidator(_as_number)]
Conditions = Annotated[dict[str, list[str]], BeforeValidator(_as_conditions)]


class NamedEstimator(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    spec: str
    inputs: Specs | None = None


class Settings(BaseModel):
    """What shapes the results. A store remembers these; docs/running.md explains each."""

    model_config = ConfigDict(extra="forbid", frozen=True, ser_json_inf_nan="strings")

    dataset: str | None = None
    layout: str | None = None
    truth: str | None = None
    where: Conditions = {}
    black_level: Level | None = Field(default=None, ge=0, allow_inf_nan=False)
    white_level: Level | None = Field(default=None, gt=0)
    encoding: Encoding | None = None
    exclude_zeros: bool | None = None
    mask_fill: MaskFill = "nearest"
    max_size: Count | None = Field(default=None, ge=16)
    relight: str | None = None
    superpixels: Count = Field(default=0, ge=0, le=MAX_SUPERPIXELS)
    segmenter: Literal["slic", "veksler", "grid"] = "slic"
    folds: Annotated[str, BeforeValidator(_as_folds)] | None = None
    train_where: Conditions = {}
    pool_cameras: bool = False
    models_from: str | None = None
    copy_pixels: bool = True
    estimators: Specs = []
    named: dict[str, NamedEstimator] = {}
    functions: dict[str, str] = {}  # the folder in which each user's function was first named

    def as_json(self, *, exclude_unset: bool = False) -> dict[str, Any]:
        return json.loads(self.model_dump_json(exclude_unset=exclude_unset))


class Request(Settings):
    """What one run asks for. Settings that it leaves unset keep their remembered values."""

    store: str
    code_directory: str = "."
    drop: Specs = []
    reset: Specs = []
    allow_removals: bool = False
    retry_failed: bool = False
    workers: Count | None = Field(default=None, ge=1)
    scheduler: str | None = None
    prefect: bool = False
    dry_run: bool = False


def make_request(source: str | os.PathLike[str] | None, **settings: Any) -> Request:
    """The request for a dataset, a study.toml or an existing store.

    A keyword that is None is unset. Paths are absolute, so that it means the same in any process.
    """
    given = _anchored({k: v for k, v in settings.items() if v is not None}, Path.cwd())
    if source is not None:
        given = _from_source(absolute(source)) | given
    if "store" not in given:
        given["store"] = _default_store(given.get("dataset"))
    given.setdefault("code_directory", str(Path.cwd()))
    try:
        request = Request(**given)
    except ValidationError as error:
        raise InputError(_explain(error)) from None
    for name in request.reset:
        if name.replace("-", "_") not in Settings.model_fields:
            raise InputError(f"Cannot reset {name!r}. {suggest(name, Settings.model_fields)}")
    if request.workers and request.scheduler:
        raise InputError("--workers sizes a local cluster. Leave it out, or leave out --scheduler.")
    inside = request.dataset and f"{request.store}/".startswith(f"{request.dataset}/")
    if inside and not (request.store.endswith(SUFFIX) and request.store != request.dataset):
        raise InputError(
            f"The store {request.store} would be taken for part of the dataset. "
            f"Put it elsewhere, or end its name in {SUFFIX}."
        )
    return request


def refuse_unknown(names: Iterable[str]) -> None:
    for name in names:
        if name not in Request.model_fields:
            raise InputError(f"Unknown setting {name!r}. {suggest(name, Request.model_fields)}")


def split_commit(reference: str) -> tuple[str, int | None]:
    """The two halves of `STORE[@COMMIT]`.

    >>> split_commit("night.ccdist@12"), split_commit("me@lab/night.ccdist")
    (('night.ccdist', 12), ('me@lab/night.ccdist', None))
    """
    location, at, number = reference.rpartition("@")
    return (location, int(number)) if at and number.isdecimal() else (reference, None)


def _from_source(location: str) -> dict[str, Any]:
    if location.lower().endswith(".toml") and not is_remote(location):
        return _read_study(Path(location))
    if Path(location, MARKER).is_file() or (is_remote(location) and location.endswith(SUFFIX)):
        return {"store": location}
    return {"dataset": location}


def _read_study(path: Path) -> dict[str, Any]:
    try:
        study = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None
    study = _anchored({"code_directory": ".", **study}, path.parent)
    if "dataset" in study:
        # A schedule must find the same store wherever it was started.
        study.setdefault("store", _default_store(study["dataset"], path.parent))
    return study


def _anchored(settings: dict[str, Any], base: Path) -> dict[str, Any]:
    refuse_unknown(settings)
    for name, value in settings.items():
        refuse_credentials(name, value)
        if not isinstance(value, str | os.PathLike):
            continue
        text = os.fspath(value)
        if name in ("dataset", "store", "models_from") and not text.strip():
            raise InputError(f"{name} is blank. Name a folder, or leave the setting out.")
        if name in ("dataset", "store", "code_directory"):
            settings[name] = absolute(text, base)
        elif name == "models_from":
            location, number = split_commit(text)
            settings[name] = absolute(location, base) + ("" if number is None else f"@{number}")
        elif name == "relight":
            settings[name] = absolute(text, base) if (base / text).is_file() else text
    return settings


def _default_store(dataset: Any, folder: Path | None = None) -> str:
    if not isinstance(dataset, str):
        raise InputError('No dataset is given. Name a folder of images: dataset = "frames".')
    folder = folder or Path.cwd()
    if folder.is_relative_to(dataset):
        folder = Path(dataset).parent
    return str(folder / f"{Path(dataset).name}{SUFFIX}")


def _explain(error: ValidationError) -> str:
    first = error.errors()[0]
    name = ".".join(map(str, first["loc"]))
    if first["type"] == "extra_forbidden":
        advice = suggest(str(first["loc"][-1]), NamedEstimator.model_fields)
        return f"Unknown setting {name!r}. {advice}"
    if first["type"] == "missing":
        return f"The setting {name} is missing. Add it."
    return f"{name}={first['input']!r} is not valid: {first['msg'].removeprefix('Value error, ')}."
