"""`run`, `run_many` and `rollup`: the plan of the main job."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, replace
from os import PathLike
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from crackgis.errors import CrackgisError
from crackgis.pipeline.faults import explaining
from crackgis.pipeline.folder import check_same_survey, locked, sweep
from crackgis.pipeline.graph import unfinished
from crackgis.pipeline.job import Job, plan_jobs, resume
from crackgis.pipeline.opening import Rasters, open_rasters
from crackgis.pipeline.progress import Reporter
from crackgis.pipeline.record import (
    Record,
    card_as_last_run,
    describe_setting,
    is_up_to_date,
    read_record,
    results_key,
    write_record,
)
from crackgis.pipeline.schedule import RasterWork, process_rasters, start_workers
from crackgis.pipeline.stopwatch import Stopwatch
from crackgis.pipeline.summary import Batch, Run
from crackgis.pipeline.workers import Workers
from crackgis.raster.store import stored_key
from crackgis.survey import Cluster, Survey, load_survey

SurveyPath = str | PathLike[str]
ClusterKeys = Mapping[str, Any] | None


def run(path: SurveyPath, *, cluster: ClusterKeys = None, quiet: bool = False) -> Run:
    """Find, measure, type and rate a survey's cracks, doing only what is not yet done.

    `cluster` overrides keys of the survey's own, as in `cluster={"device": "cpu"}`.
    """
    survey = _load(path, cluster)
    with Workers(survey.cluster, Reporter(quiet)) as workers:
        return _run(survey, workers)


def run_many(
    paths: Iterable[SurveyPath], *, cluster: ClusterKeys = None, quiet: bool = False
) -> Batch:
    """Run surveys in turn on one cluster, carrying on past any that fails."""
    batch, outputs = Batch({}), dict[Path, Path]()
    with Workers(Cluster(), Reporter(quiet), shared=True) as workers:
        for path in dict.fromkeys(map(Path, paths)):
            workers.reporter.say(f"Running {path}")
            try:
                survey = _load(path, cluster)
                if (first := outputs.setdefault(survey.output, path)) != path:
                    raise CrackgisError(f"{first} writes to {survey.output} too. Change `output`.")
                workers.change_to(survey.cluster)
                batch.outcomes[path] = _run(survey, workers)
            except Exception as error:
                known = isinstance(error, CrackgisError)
                batch.outcomes[path] = str(error) if known else f"internal error: {error!r}"
                workers.reporter.say(f"Failed: {batch.outcomes[path]}")
    return batch


def rollup(path: SurveyPath) -> Run:
    """Recompute types, quantities and the report from the last run's lines and the edits."""
    from crackgis.pipeline.conclude import conclude
    from crackgis.pipeline.inputs import open_inputs

    survey, watch = load_survey(Path(path)), Stopwatch()
    with explaining():
        rasters = open_rasters(survey)
        with locked(survey.output):
            last = read_record(survey.output)
            check_same_survey(survey, last)
            rasters = rasters._replace(card=card_as_last_run(rasters.card, last))
            planned = plan_jobs(survey, rasters)
            jobs = [_as_last_run(job, survey, last) for job in planned]
            key, inputs = results_key(survey, jobs), open_inputs(survey, rasters)
            warnings = [
                f"{job.name}: the rasters were copied or changed after the last run, whose lines "
                "these are. If they were changed, use `crackgis run`."
                for job, now in zip(jobs, planned, strict=True)
                if job.key != now.key
            ]
            findings = conclude(inputs, jobs, [*warnings, *inputs.warnings], watch)
            work = {"command": "rollup", "key": key, "work": asdict(RasterWork())}
            return _finish(survey, jobs, work | findings, watch)


def _run(survey: Survey, workers: Workers) -> Run:
    watch = Stopwatch()
    workers.refuse_missing_gpu()
    with explaining():
        with watch("plan"):
            rasters = open_rasters(survey)
            jobs = plan_jobs(survey, rasters)
        with locked(survey.output):
            last, key = read_record(survey.output), results_key(survey, jobs)
            check_same_survey(survey, last)
            if is_up_to_date(last, key, survey.output):
                return Run(survey.output, last, was_up_to_date=True)
            jobs = [resume(job) for job in jobs]
            findings = _work(survey, rasters, jobs, workers, watch)
            sweep(survey.output, jobs)
            return _finish(survey, jobs, {"key": key} | findings, watch)


def _work(
    survey: Survey, rasters: Rasters, jobs: list[Job], workers: Workers, watch: Stopwatch
) -> Record:
    graph = start_workers(jobs, workers)
    with watch("validate"):  # while the workers start
        from crackgis.pipeline.assess import check_edits
        from crackgis.pipeline.conclude import conclude
        from crackgis.pipeline.inputs import open_inputs

        inputs = open_inputs(survey, rasters)
        check_edits(jobs)
        warnings = list(inputs.warnings)
    for warning in warnings:
        workers.reporter.say(f"Note: {warning}")
    with watch("rasters"):
        work = process_rasters(jobs, graph, workers)
        workers.release()
    for job in jobs:
        if job.current_key() != job.key:
            raise CrackgisError(f"{job.orthomosaic.location} changed during the run. Run again.")
    return {"command": "run", "work": asdict(work)} | conclude(inputs, jobs, warnings, watch)


def _finish(survey: Survey, jobs: list[Job], findings: Record, watch: Stopwatch) -> Run:
    devices = {name for surface in findings["surfaces"].values() for name in surface["devices"]}
    record = describe_setting(survey, jobs) | {"device": ", ".join(sorted(devices)) or None}
    record |= {"seconds": watch.report()} | findings
    write_record(survey.output, record)
    return Run(survey.output, record)


def _as_last_run(job: Job, survey: Survey, last: Record) -> Job:
    """The job whose lines are among the results, although copying has changed its files' times."""
    keys = last.get("surfaces", {}).get(job.name, {}).get("keys", {})
    if keys.get("method") == job.method_key and stored_key(job.published_store) == keys["blocks"]:
        job = replace(job, key=keys["blocks"], is_published=True)
        if not unfinished(job):
            return job
    raise CrackgisError(
        f"{survey.output} has no finished run of {job.name} with these settings. "
        f"Use `crackgis run {survey.path.name}`, which keeps your edits."
    )


def _load(path: SurveyPath, cluster: ClusterKeys) -> Survey:
    survey = load_survey(Path(path))
    if not cluster:
        return survey
    # Any key that says where to run replaces the survey's own word on that.
    elsewhere = {"address", "scheduler_file"}
    own = survey.cluster.model_dump(exclude=elsewhere if elsewhere & set(cluster) else None)
    try:
        return survey.model_copy(update={"cluster": Cluster.model_validate(own | dict(cluster))})
    except ValidationError as error:
        fault = error.errors()[0]
        where = ".".join(map(str, ["cluster", *fault["loc"]]))
        raise CrackgisError(f"{where}: {fault['msg'].removeprefix('Value error, ')}") from None
