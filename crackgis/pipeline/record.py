"""run.json: how the results were made, and whether they are still up to date."""

import datetime
import glob
import json
import platform
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

from crackgis import __version__
from crackgis.atomic import write_whole
from crackgis.errors import CrackgisError
from crackgis.models.card import ModelCard
from crackgis.outputs.files import RUN
from crackgis.outputs.tables import FORMAT_KEY, FORMAT_VERSION
from crackgis.pipeline.job import Job
from crackgis.pipeline.work import key_of
from crackgis.survey import Survey

LIBRARIES = (
    *("dask", "distributed", "geopandas", "numba", "numpy", "openvino"),
    *("pyproj", "rasterio", "shapely", "torch", "zarr"),
)
Record = dict[str, Any]


def read_record(output: Path) -> Record:
    """The last finished run's record; empty if there is none."""
    try:
        record = json.loads((output / RUN).read_bytes())
        found = record[FORMAT_KEY]
    except (OSError, ValueError, KeyError, TypeError):
        return {}
    if found > FORMAT_VERSION:
        raise CrackgisError(f"{output} was written by a newer crackgis. Upgrade crackgis.")
    return dict(record)


def write_record(output: Path, record: Record) -> None:
    write_whole(output / RUN, json.dumps(record, indent=2, allow_nan=False).encode() + b"\n")


def results_key(survey: Survey, jobs: list[Job]) -> str:
    """Of everything that the results depend on, but for the inspector's edits."""
    files = [survey.inventory, Path(survey.standard)]
    for surface in survey.surfaces.values():
        files += [surface.components, surface.exclude, surface.gauges]
    return key_of(
        __version__,
        survey.model_dump(mode="json", exclude={"cluster"}),
        [(job.lines_key, job.grid.transform[:6], job.grid.crs_wkt) for job in jobs],
        [[_stamp(part) for part in _with_sidecars(file)] for file in files if file],
    )


def output_stamps(output: Path, names: list[str]) -> dict[str, list[int] | None]:
    """Tells later whether a result was edited, even if only in the log of an open QGIS."""
    logs = [f"{name}-wal" for name in names if name.endswith(".gpkg")]
    return {name: _stamp(output / name) for name in names + logs}


def is_up_to_date(record: Record, key: str, output: Path) -> bool:
    stamps = record.get("files", {})
    return record.get("key") == key and all(_stamp(output / at) == stamps[at] for at in stamps)


def describe_setting(survey: Survey, jobs: list[Job]) -> Record:
    """The part of a record that says what was run, and with what."""
    card = next((job.card for job in jobs if job.card), None)
    return {
        FORMAT_KEY: FORMAT_VERSION,
        "finished": datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds"),
        "versions": {"crackgis": __version__, "python": platform.python_version()}
        | {name: version(name) for name in LIBRARIES},
        "survey_file": str(survey.path),
        "settings": survey.model_dump(mode="json"),
        "model": card and asdict(card) | {"path": str(card.path)},
    }


def card_as_last_run(card: ModelCard | None, record: Record) -> ModelCard | None:
    """An upgrade may replace a shipped model. Stored lines are still those of the earlier one."""
    was = record.get("model")
    if card and card.is_shipped and was and record["settings"]["model"] == card.name:
        return ModelCard(**was | {"path": card.path, "channels": tuple(was["channels"])})
    return card


def describe_inputs(job: Job) -> Record:
    return {
        "orthomosaic": job.orthomosaic.location,
        "height": job.grid.height,
        "width": job.grid.width,
        "gsd_mm": job.grid.gsd_mm,
        "keys": {"method": job.method_key, "blocks": job.key, "lines": job.lines_key},
        "blocks": len(job.plan.blocks()),
    }


def _with_sidecars(path: Path) -> list[Path]:
    """A Shapefile is several files, and a GeoPackage that is open has its last edits in a log."""
    if not path.is_absolute():
        return []
    if path.is_dir():
        return sorted(path.iterdir())
    if path.suffix.lower() == ".shp":
        return sorted(path.parent.glob(f"{glob.escape(path.stem)}.*"))
    return [path, path.with_name(f"{path.name}-wal")]


def _stamp(path: Path) -> list[int] | None:
    """None for a file that is absent or empty: merely opening a GeoPackage makes an empty log."""
    try:
        status = path.stat()
    except OSError:
        return None
    return [status.st_size, status.st_mtime_ns] if status.st_size else None
