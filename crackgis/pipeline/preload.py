"""Imported by local workers ahead of their tasks; where they are forked, once for all of them."""

import gc
from importlib import import_module

from crackgis import memory

memory.collect_rarely()
memory.reuse_freed_pages()
import_module("crackgis.pipeline.tasks")
import_module("numba.core.registry").cpu_target.target_context.refresh()  # as a first call would
gc.freeze()
