"""Imported by local workers ahead of their tasks; where they are forked, once for all of them."""

import gc
from importlib import import_module

import numpy as np

from crackgis import memory

memory.collect_rarely()
memory.reuse_freed_pages()
import_module("crackgis.pipeline.tasks")
# The first call of any compiled function sets numba up.
import_module("crackgis.trace.widths").to_grey(np.zeros((3, 1, 1), np.uint8))
gc.freeze()
