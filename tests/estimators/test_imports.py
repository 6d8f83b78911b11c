import subprocess
import sys

IMPORT_EVERYTHING = """
import importlib, pkgutil, sys
import ccdist.core, ccdist.estimators
for package in (ccdist.core, ccdist.estimators):
    for module in pkgutil.walk_packages(package.__path__, package.__name__ + "."):
        importlib.import_module(module.name)
print(*sys.modules)
"""


def test_core_and_estimators__import_no_framework():
    loaded = set(
        subprocess.check_output([sys.executable, "-c", IMPORT_EVERYTHING]).decode().split()
    )
    assert "ccdist.estimators.families.fusion" in loaded
    assert not loaded & {"dask", "distributed", "pandas", "prefect", "xarray", "zarr"}
    assert not loaded & {"skimage", "sklearn"}  # only those who train or segment wait for these
