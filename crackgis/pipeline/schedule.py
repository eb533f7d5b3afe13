"""The raster stages of a survey, run on a Dask cluster. Nothing here needs GDAL."""

from collections import Counter
from concurrent.futures import CancelledError
from dataclasses import dataclass, field

from crackgis.pipeline.dispatch import Dispatcher
from crackgis.pipeline.graph import Graph, Stage, Task, unfinished
from crackgis.pipeline.job import Job
from crackgis.pipeline.stopwatch import Stopwatch
from crackgis.pipeline.workers import Workers
from crackgis.segment.backends import prepare

COST_PER_PIXEL = {Stage.COPY: 2, Stage.SEGMENT: 4, Stage.TRACE: 1}


@dataclass(frozen=True)
class RasterWork:
    """What this run did, as against what it found done."""

    cluster: str | None = None
    blocks_segmented: int = 0
    tiles_traced: int = 0
    worker_seconds: dict[str, float] = field(default_factory=dict)  # summed over all threads


def start_workers(jobs: list[Job], workers: Workers) -> Graph:
    """Find what is left to do and, if anything is, have the workers start in the background."""
    graph = {task: after for job in jobs for task, after in unfinished(job).items()}
    if graph:
        most_at_once = max(Counter(task.stage for task in graph).values())
        cards = (job.card for job in _needing_network(jobs, graph))
        workers.start(most_at_once, next(cards, None))
    return graph


def process_rasters(jobs: list[Job], graph: Graph, workers: Workers) -> RasterWork:
    """Segment, mend and trace what `start_workers` found left to do."""
    if not graph:
        return RasterWork()
    networked, watch = _needing_network(jobs, graph), Stopwatch()
    if networked and workers.is_local and (card := networked[0].card):
        prepare(card, workers.device, networked[0].plan.window)
    try:
        workers.check([path for job in jobs for path in job.shared_paths], bool(networked))
        with workers.reporter.bar("Finding cracks", sum(map(_cost, graph))) as advance:
            for task, seconds in Dispatcher(jobs, workers).run(graph):
                watch.add(seconds)
                advance(_cost(task))
    except (OSError, CancelledError) as error:
        if getattr(error, "filename", None):
            raise  # a fault of the disk, not of the connection
        raise workers.lost() from error
    counts = Counter(task.stage for task in graph)
    spent = {step: round(seconds, 3) for step, seconds in watch.seconds.items()}
    return RasterWork(workers.description, counts[Stage.SEGMENT], counts[Stage.TRACE], spent)


def _needing_network(jobs: list[Job], graph: Graph) -> list[Job]:
    surfaces = {task.surface for task in graph if task.stage is Stage.SEGMENT}
    return [job for job in jobs if job.card and job.name in surfaces]


def _cost(task: Task) -> int:
    return sum(box.pixels for box in task.parts or [task.box]) * COST_PER_PIXEL.get(task.stage, 0)
