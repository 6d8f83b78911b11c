"""Imported by the fork server alone: what every worker would otherwise load for itself."""

import gc
import signal
from importlib import import_module

signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the driver's to handle
gc.disable()
for module in ("distributed", "pandas"):
    import_module(module)
for module in ("pipeline.worker", "pipeline.gathering", "core.frame_kernels", "core.norm_kernels"):
    import_module(f"ccdist.{module}")
# Numba does this before it loads its first cached kernel.
import_module("numba.core.registry").cpu_target.target_context.refresh()
gc.freeze()
gc.enable()
