"""/jobs: progress, cancelling and results."""

import asyncio
import time
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import FileResponse, JSONResponse
from pydantic import BaseModel, Field

from rvc.api.context import ApiContext, Context, failure_of
from rvc.api.errors import ApiError, Problem
from rvc.core.confinement import is_allowed
from rvc.core.events import worded_detail
from rvc.core.task import AddedVoices
from rvc.core.text import printable
from rvc.jobs.store import JOBS_KEPT, Job, JobStatus, State
from rvc_i18n import message, t

PREFIX = "/api/v1"
_MEDIA_TYPES = {
    ".wav": "audio/wav", ".flac": "audio/flac", ".mp3": "audio/mpeg", ".m4a": "audio/mp4",
    ".ogg": "audio/ogg", ".opus": "audio/ogg", ".zip": "application/zip",
}  # fmt: skip
_POLL_SECONDS = 0.1

router = APIRouter(prefix=f"{PREFIX}/jobs", tags=["jobs"])


class ProgressView(BaseModel):
    stage: str
    detail: str
    share: float | None = Field(description="Of this stage, from 0 to 1, where that is known.")
    seconds_left: float | None


class ResultView(BaseModel):
    name: str
    url: str


class JobView(BaseModel):
    id: str
    kind: str
    state: State
    url: str
    progress: ProgressView | None
    notices: list[str]
    error: Problem | None
    results: list[ResultView]
    voices: list[str] = Field(description="The names of the voices that it has added.")


@router.get("")
def list_jobs(context: Context) -> list[JobView]:
    """The last 100 jobs, newest first."""
    return [view(job) for job in context.jobs.newest_first()[:JOBS_KEPT]]


@router.get("/{job_id}")
async def get_job(
    job_id: str,
    context: Context,
    wait: Annotated[float, Query(ge=0, le=600, description="Seconds to wait for its end.")] = 0,
) -> JobView:
    job, deadline = _find(job_id, context), time.monotonic() + wait
    while job.status().active and time.monotonic() < deadline:
        await asyncio.sleep(_POLL_SECONDS)
    return view(job)


@router.post("/{job_id}/cancel")
def cancel_job(job_id: str, context: Context) -> JobView:
    """Ask a job to stop. Training saves first. A job that has ended stays as it is."""
    if (job := _find(job_id, context)).status().active:
        job.request_stop()
    return view(job)


@router.get("/{job_id}/results/{number}", response_class=FileResponse)
def get_result(job_id: str, number: int, context: Context) -> FileResponse:
    status = _find(job_id, context).status()
    if status.active:
        raise ApiError("not_ready", message("The job has not ended yet. Ask again later."))
    if status.state != "done":
        raise failure_of(status)
    if (path := _results(status).get(number)) is None:
        raise ApiError("not_found", message("The job has no such result, or no longer."))
    return download(path)


def download(path: Path, name: str = "") -> FileResponse:
    media_type = _MEDIA_TYPES.get(path.suffix.lower(), "application/octet-stream")
    return FileResponse(path, media_type=media_type, filename=printable(name or path.name))


def accepted(job: Job) -> JSONResponse:
    shown = view(job)
    return JSONResponse(shown.model_dump(), 202, {"Location": shown.url})


def view(job: Job) -> JobView:
    status, url = job.status(), f"{PREFIX}/jobs/{job.id}"
    state, error, progress = status.state, None, status.progress
    notes = [note for file in status.outcomes for note in file.notes]
    if status.error:
        error = Problem(code=status.error_code, message=printable(t(status.error)))
    elif failure := status.result.failure:
        state, error = "failed", Problem(code="refused", message=printable(t(failure)))
        notes.remove(failure)
    added = status.result.voices if isinstance(status.result, AddedVoices) else []
    return JobView(
        id=job.id,
        kind=job.kind,
        state=state,
        url=url,
        progress=ProgressView(
            stage=t(progress.stage),
            detail=printable(worded_detail(progress)),
            share=progress.done / progress.total if progress.total else None,
            seconds_left=status.seconds_left,
        )
        if progress and status.active
        else None,
        notices=[printable(t(said)) for said in (*status.notices, *notes)],
        error=error,
        results=[
            ResultView(name=printable(path.name), url=f"{url}/results/{number}")
            for number, path in _results(status).items()
        ],
        voices=[printable(name) for name in added],
    )


def _results(status: JobStatus) -> dict[int, Path]:
    paths = enumerate(status.result.outputs)
    return {number: path for number, path in paths if path.is_file() and is_allowed(path)}


def _find(job_id: str, context: ApiContext) -> Job:
    if job := context.jobs.find(job_id):
        return job
    raise ApiError("not_found", message("There is no job {name}, or no longer.", name=job_id))
