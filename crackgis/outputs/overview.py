"""A reduced copy of an orthomosaic, for the report's maps and for QGIS, which reads no zarr."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from affine import Affine
from numpy.typing import NDArray

from crackgis.atomic import write_whole
from crackgis.outputs.files import check_ours
from crackgis.outputs.tables import FORMAT_KEY, FORMAT_VERSION
from crackgis.raster.grid import Grid, compose

MOST_PIXELS = 16 << 20


@dataclass(frozen=True)
class Overview:
    rgb: NDArray[np.uint8]  # band, row, column
    surveyed: NDArray[np.bool_]
    factor: int  # one of its pixels is this many of the orthomosaic's a side


def overview_factor(grid: Grid) -> int:
    """The smallest power of two that reduces the raster to `MOST_PIXELS`."""
    return 1 << max(0, math.ceil(math.log2(grid.height * grid.width / MOST_PIXELS) / 2))


def backdrop_crs(grid: Grid) -> str | None:
    """QGIS logs an error for a raster in a local CRS, and draws one with no CRS as it is."""
    return None if grid.is_local else grid.crs_wkt


def write_overview(path: Path, overview: Overview, grid: Grid) -> None:
    """A cloud-optimised GeoTIFF in JPEG, transparent where nothing was surveyed."""
    import rasterio.shutil

    check_ours(path)
    height, width = overview.surveyed.shape
    transform = compose(grid.transform, Affine.scale(overview.factor))
    crs, colours = backdrop_crs(grid), ("red", "green", "blue", "alpha")
    with (
        rasterio.Env(GDAL_PAM_ENABLED="NO"),
        rasterio.open("", "w+", "MEM", width, height, 4, crs, transform, "uint8") as image,
        rasterio.MemoryFile() as cog,  # GDAL would not say that a disk is full
    ):
        image.colorinterp = [rasterio.enums.ColorInterp[colour] for colour in colours]
        image.write(overview.rgb, [1, 2, 3])
        image.write(overview.surveyed * np.uint8(255), 4)
        image.update_tags(**{FORMAT_KEY: FORMAT_VERSION})
        # Unlike writing a COG directly, a copy lets other threads run.
        rasterio.shutil.copy(
            image, cog.name, "COG", compress="JPEG", quality=85, overview_resampling="AVERAGE"
        )
        write_whole(path, cog.read())
