"""What a worker does with one block or tile. Tasks pass their results on through files."""

import pickle
import socket
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import shapely
from distributed import get_worker

from crackgis.errors import CrackgisError
from crackgis.models.card import ModelCard, read_card
from crackgis.pipeline.coverage import outline
from crackgis.pipeline.devices import worker_device
from crackgis.pipeline.faults import explaining
from crackgis.pipeline.graph import Stage, Task
from crackgis.pipeline.grey import keep_grey, read_grey
from crackgis.pipeline.job import Job
from crackgis.pipeline.reduced import reduce_block
from crackgis.pipeline.stopwatch import Stopwatch
from crackgis.raster.box import Box
from crackgis.raster.source import Pixels
from crackgis.segment.backends import load_segmenter
from crackgis.segment.seams import Rim, Segmented, mend
from crackgis.trace.pieces import TileLines
from crackgis.trace.tiles import trace_tile


def perform(pickled_job: bytes, pickled_task: bytes) -> dict[str, Any]:
    """Gives the seconds spent, or the user's fault: plain data, which any scheduler can carry."""
    watch = Stopwatch()
    try:
        with explaining():
            _perform(_unpack(pickled_job), pickle.loads(pickled_task), watch)
    except CrackgisError as error:
        return {"fault": str(error)}
    return {"seconds": watch.seconds}


def _perform(job: Job, task: Task, watch: Stopwatch) -> None:
    match task.stage:
        case Stage.COPY:
            with watch("copy"):
                job.copies[task.copy].write(list(task.parts))
        case Stage.SEGMENT:
            segment_block(job, task.box, watch)
        case Stage.MEND:
            mend_block(job, task.box, watch)
        case Stage.TRACE:
            trace_lines(job, task.box, watch)


def segment_block(job: Job, block: Box, watch: Stopwatch) -> None:
    """Decode the block's pixels once, and take from them all that later stages need."""
    footprint = job.plan.footprint(block) if job.card else block
    with watch("read"):
        pixels = None if job.orthomosaic.is_empty(footprint) else job.orthomosaic.read(footprint)
    if pixels is None or not pixels.surveyed.any():
        job.mended.file(block).touch()  # nothing here for a neighbour's windows to add to
        job.blocks.put(block, rim=Rim.empty().to_bytes())
        return
    with watch("segment"):
        found, device = _detect(job, pixels, block)
    if job.blocks.has(block):
        return  # a killed run's task can outlive it on a shared cluster; it must not undo a mend
    with watch("write"):
        rows, columns = block.within(footprint)
        own = Pixels(pixels.rgb[:, rows, columns], pixels.surveyed[rows, columns])
        job.store.write("probability", block, found.probability)
        job.store.write("surveyed", block, own.surveyed)
        keep_grey(job, block, own.rgb, found.probability)
        reduced = reduce_block(job, block, own)
        job.blocks.put(block, rim=found.rim.to_bytes(), device=device, reduced=reduced)


def mend_block(job: Job, block: Box, watch: Stopwatch) -> None:
    """Add the share of the windows that reach in from the blocks above and to the left."""
    with watch("mend"):
        boxes = [block, *job.plan.upstream(block)]
        own, *upstream = (_rim(job, box) for box in boxes)
        for strip, probability in mend(job.plan, block, own, upstream):
            job.store.patch("probability", strip, probability)
        job.mended.file(block).touch()


def trace_lines(job: Job, tile: Box, watch: Stopwatch) -> None:
    """Trace and measure a tile's cracks, and outline what of it was surveyed."""
    extent, lines = job.extent(tile), TileLines.empty()
    with watch("trace"):
        probability = job.store.read("probability", extent)
        surveyed = job.store.read("surveyed", extent)
        if probability.max() > job.settings.level:
            grey, to_ground = partial(read_grey, job, extent), job.grid.to_ground
            lines = trace_tile(probability, surveyed, grey, tile, extent, to_ground, job.settings)
    with watch("outline"):
        area = outline(surveyed[tile.within(extent)], tile)
    job.lines.put(tile, lines=lines.to_bytes(), outline=shapely.to_wkb(area))


@lru_cache(maxsize=2)
def _unpack(pickled_job: bytes) -> Job:
    """The job with this worker's own copy of the model; its rasters stay open between tasks."""
    job: Job = pickle.loads(pickled_job)
    if job.card is None:
        return job
    card = read_card(job.card.path if job.card.path.is_file() else job.card.name)
    if card.sha256 != job.card.sha256:
        raise CrackgisError(
            f"{card.path} on {socket.gethostname()} is not the model that this run began with. "
            "Give every worker the same file, and run again."
        )
    return replace(job, detector=card)


def _detect(job: Job, pixels: Pixels, block: Box) -> tuple[Segmented, str]:
    """The block's probability, zero where nothing was surveyed, and what made it."""
    if not isinstance(job.detector, ModelCard):
        given = job.detector.read(block)
        masked = given if pixels.surveyed.all() else given * pixels.surveyed
        return Segmented(masked, Rim.empty()), "given"
    device = worker_device(job.device)
    segmenter = load_segmenter(job.detector, device, job.plan.window, get_worker().state.nthreads)
    return segmenter.segment(pixels.rgb, pixels.surveyed, job.plan, block), device


def _rim(job: Job, block: Box) -> Rim:
    return Rim.from_bytes(job.blocks.get(block, "rim")["rim"].tobytes())
