"""One surface's raster work: what workers are told, its keys, and where it is kept."""

import shutil
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from crackgis import trace
from crackgis.models.card import ModelCard
from crackgis.outputs.overview import overview_factor
from crackgis.pipeline.devices import DeviceChoice
from crackgis.pipeline.work import WORK, Shelf, key_of
from crackgis.raster.box import Box
from crackgis.raster.grid import Grid
from crackgis.raster.location import is_pattern, is_remote
from crackgis.raster.retile import Retiled, is_awkward
from crackgis.raster.source import (
    Orthomosaic,
    Probability,
    Raster,
)
from crackgis.raster.store import Store, chunk_size_for, squares_under, stored_key
from crackgis.segment import backends
from crackgis.segment.windows import WindowGrid
from crackgis.trace.settings import TraceSettings

if TYPE_CHECKING:
    from crackgis.pipeline.opening import Rasters
    from crackgis.survey import Survey

# Raise this when what is kept of a block or tile changes.
VERSION = 1
REPORT_PIXELS = 2048 * 2048
AnyRaster = TypeVar("AnyRaster", bound=Raster)


@dataclass(frozen=True)
class Job:
    """Small enough to travel with every task."""

    name: str
    orthomosaic: Orthomosaic
    detector: ModelCard | Probability
    plan: WindowGrid
    settings: TraceSettings
    output: Path
    key: str
    is_published: bool = False  # the store is already among the results
    device: DeviceChoice = "auto"

    @property
    def grid(self) -> Grid:
        return self.orthomosaic.grid

    @property
    def card(self) -> ModelCard | None:
        return self.detector if isinstance(self.detector, ModelCard) else None

    @property
    def overview_factor(self) -> int:
        """Where QGIS shows the orthomosaic itself, the overview serves only the report's map."""
        for_report = self.orthomosaic.gdal_path and self.grid.box.pixels > REPORT_PIXELS
        return overview_factor(self.grid) * (2 if for_report else 1)

    @property
    def rasters(self) -> list[Raster]:
        return [part for part in (self.orthomosaic, self.detector) if isinstance(part, Raster)]

    @property
    def copies(self) -> list[Retiled]:
        return [raster.bands for raster in self.rasters if isinstance(raster.bands, Retiled)]

    @property
    def method_key(self) -> str:
        """Of all that the blocks depend on, but for the rasters."""
        model = self.card and (self.card.sha256, backends.VERSION)
        tiling = asdict(self.plan) | {"block": self.plan.block_size}
        return key_of(VERSION, model, tiling, self.overview_factor)

    @property
    def lines_key(self) -> str:
        settings = asdict(self.settings)
        del settings["min_lone_confidence"]  # no tile depends on it, and stored keys lack it
        return key_of(self.key, trace.VERSION, settings, self.grid.to_ground[:6])

    @property
    def folder(self) -> Path:
        return self.output / WORK / self.name / self.key

    @property
    def published_store(self) -> Path:
        return self.output / f"{self.name}.zarr"

    @property
    def store(self) -> Store:
        path = self.published_store if self.is_published else self.folder / "rasters.zarr"
        return Store(path, chunk_size_for(self.plan.block_size))

    @property
    def blocks(self) -> Shelf:
        return Shelf(self.folder / "blocks")

    @property
    def mended(self) -> Shelf:
        return Shelf(self.folder / "mended", suffix="")

    @property
    def grey(self) -> Shelf:
        return Shelf(self.folder / "grey", suffix=".raw")

    @property
    def lines(self) -> Shelf:
        return Shelf(self.folder / f"lines-{self.lines_key}")

    @property
    def shared_paths(self) -> list[Path]:
        """What every worker must be able to see."""
        paths = [Path(each.location) for each in self.rasters if not is_remote(each.location)]
        if self.card and not self.card.is_shipped:
            paths.append(self.card.path)
        # Of a pattern, the folder before its first wildcard.
        plain = [
            next(at for at in (path, *path.parents) if not is_pattern(str(at))) for path in paths
        ]
        return [*plain, self.lines.folder]

    def extent(self, tile: Box) -> Box:
        """The pixels that tracing a tile looks at."""
        return tile.grown(self.settings.halo) & self.grid.box

    def blocks_under(self, box: Box) -> list[Box]:
        return [square & self.grid.box for square in squares_under(box, self.plan.block_size)]

    def current_key(self) -> str:
        """What `key` would be now: it differs once an input has been touched."""
        return key_of(self.method_key, [raster.fingerprint() for raster in self.rasters])


def plan_jobs(survey: "Survey", rasters: "Rasters") -> list[Job]:
    """Each surface's job, with its keys. This writes nothing."""
    return [_plan_job(survey, name, rasters) for name in survey.surfaces]


def _plan_job(survey: "Survey", name: str, rasters: "Rasters") -> Job:
    orthomosaic, probability = rasters.surfaces[name]
    grid, tiling, detector = orthomosaic.grid, survey.tiling, probability or rasters.card
    assert detector
    settings = TraceSettings(max_width_px=survey.max_width_px, station_mm=survey.station_mm)
    if isinstance(detector, ModelCard):
        settings = replace(settings, threshold=detector.threshold, **detector.line_filter)
    plan = WindowGrid(grid.height, grid.width, tiling.window, tiling.overlap, tiling.block)
    job = Job(name, orthomosaic, detector, plan, settings, survey.output, key="")
    return replace(job, key=job.current_key())


def resume(job: Job) -> Job:
    """Take up what earlier runs left of this job, or lay out a fresh start."""
    if not job.store.path.is_dir():
        if stored_key(job.published_store) == job.key and not job.blocks.lacking(job.plan.blocks()):
            job = replace(job, is_published=True)
        elif job.folder.exists():
            shutil.rmtree(job.folder)  # marks of work whose chunks are gone
    for shelf in (job.blocks, job.mended, job.grey, job.lines):
        shelf.folder.mkdir(parents=True, exist_ok=True)
    job.store.path.mkdir(exist_ok=True)
    if not job.blocks.lacking(job.plan.blocks()):
        return job
    detector = job.detector
    if isinstance(detector, Probability):
        detector = _in_squares(detector, job, "probability")
    orthomosaic = _in_squares(job.orthomosaic, job, "orthomosaic")
    return replace(job, orthomosaic=orthomosaic, detector=detector)


def _in_squares(raster: AnyRaster, job: Job, role: str) -> AnyRaster:
    """The raster, to be read from a working copy if blocks of its own file are slow to read."""
    if not is_awkward(raster.bands.header, job.plan.block_size):
        return raster
    return raster.reading_from(Retiled(raster.bands, job.folder / f"{role}-copy"))
