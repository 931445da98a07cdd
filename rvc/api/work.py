"""/convert, /separate, /cover and /train. Their fields are those of the settings models."""

from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Form, Request, Response, UploadFile
from pydantic import Field
from starlette.background import BackgroundTask
from starlette.concurrency import run_in_threadpool

from rvc.api.desk import AtDesk, Desk, Order, QueuedRoute, Source, given
from rvc.api.jobs import PREFIX, JobView, accepted, download
from rvc.core.devices import DEVICE_HELP
from rvc.core.errors import SettingsError
from rvc.core.files import safe_name
from rvc.core.settings import AudioFormat, AutoPitch, ConversionSettings, Settings
from rvc.core.voice_settings import with_saved
from rvc.jobs.store import Job
from rvc.train.experiment import Experiment
from rvc.train.settings import TrainingSettings, device_names
from rvc.uvr5.catalogue import choose_model
from rvc.uvr5.settings import SeparationSettings
from rvc.workflows.convert import ConvertFile
from rvc.workflows.cover.task import MixSettings, cover_task
from rvc.workflows.separate import Separate, stem_folders
from rvc.workflows.train_tasks import RunStage

MULTIPART = Form(media_type="multipart/form-data")
STARTS_A_JOB: dict[str, Any] = {"status_code": 202, "response_model": JobView}

router = APIRouter(prefix=PREFIX, tags=["work"], route_class=QueuedRoute)


class _Work(Settings):
    audio: Source = Field(description="A file, or its path on the server from the workspace.")
    format: AudioFormat = "wav"
    device: str = Field(default="auto", description=DEVICE_HELP)


class _InVoice(ConversionSettings, _Work):
    voice: str = Field(description="A name from /voices.")
    pitch_file: Source | None = None  # type: ignore[assignment]
    index_file: Source | None = None  # type: ignore[assignment]

    def conversion(self, order: Order, desk: Desk, is_song: bool = False) -> dict[str, Any]:
        values = given(self, ConversionSettings)
        files = {name: order.file(values[name]) for name in values if name.endswith("_file")}
        return with_saved(self.voice, values | files, desk.workspace, is_song=is_song)

    def output(self, source: Path, order: Order) -> Path:
        return order.folder / f"{safe_name(f'{source.stem} - {self.voice}')}.{self.format}"


class ConvertForm(_InVoice):
    wait: bool = Field(default=True, description="Answer with the audio, or else with a job.")


class SeparateForm(SeparationSettings, _Work):
    format: AudioFormat = "flac"


class CoverForm(MixSettings, SeparationSettings, _InVoice):
    auto_pitch: AutoPitch = "singing"


class TrainForm(TrainingSettings):
    name: str = Field(description="Of the experiment, and of the voice that it leaves.")
    recordings: list[UploadFile] = Field(default=[], description="In place of a dataset.")
    device: str = Field(default="auto", description=DEVICE_HELP)


@router.post(
    "/convert",
    response_class=Response,
    responses={200: {"content": {"audio/*": {}}}, 202: {"model": JobView}},
)
async def convert(
    form: Annotated[ConvertForm, MULTIPART], desk: AtDesk, request: Request
) -> Response:
    """Convert a recording. What is left out comes from the voice's saved settings."""

    def submit() -> Job:
        with desk.order() as order:
            settings = ConversionSettings.of(**form.conversion(order, desk))
            source = order.recording(form.audio)
            task = ConvertFile.of(
                voice=form.voice,
                source=source,
                output=form.output(source, order),
                settings=settings,
                device=form.device,
            )
            return desk.submit(task, order, form.wait)

    job = await run_in_threadpool(submit)
    if not form.wait:
        return accepted(job)
    status = await desk.finished(job, request)
    response = download(Path(status.result["outputs"][0]))
    response.headers["X-Job"] = job.id
    response.background = BackgroundTask(desk.discard, job)
    return response


@router.post("/separate", **STARTS_A_JOB)
def separate(form: Annotated[SeparateForm, MULTIPART], desk: AtDesk) -> Response:
    """Separate a recording. The results are what each step removed, and then the vocals."""
    _check_models(form, form.device, desk)
    with desk.order() as order:
        task = Separate.of(
            sources=[order.recording(form.audio)],
            settings=SeparationSettings.of(**given(form, SeparationSettings)),
            format=form.format,
            device=form.device,
            **stem_folders(order.folder, desk.workspace),
        )
        return accepted(desk.submit(task, order))


@router.post("/cover", **STARTS_A_JOB)
def cover(form: Annotated[CoverForm, MULTIPART], desk: AtDesk) -> Response:
    """Make a cover of a song. The first result is the cover, and the others are its stems."""
    _check_models(form, form.device, desk)
    with desk.order() as order:
        settings = form.conversion(order, desk, True) | given(form, SeparationSettings, MixSettings)
        song = order.recording(form.audio)
        output = form.output(song, order)
        task = cover_task(
            settings, voice=form.voice, song=song, output=output, stems=order.folder,
            device=form.device,
        )  # fmt: skip
        return accepted(desk.submit(task, order))


@router.post("/train", **STARTS_A_JOB)
def train(form: Annotated[TrainForm, MULTIPART], desk: AtDesk) -> Response:
    """Run every stage that is still needed. The same name again resumes, with what it remembers."""
    experiment, changes = Experiment(form.name, desk.workspace), given(form, TrainingSettings)
    with desk.order() as order:
        changes |= {name: order.file(str(p)) for name, p in changes.items() if isinstance(p, Path)}
        if dataset := changes.get("dataset"):
            order.recordings(str(dataset))
        settings = experiment.settings_with(changes, device=form.device)
        if not (form.recordings or settings.dataset or experiment.folder.is_dir()):
            raise SettingsError("Choose a folder or add some recordings first.")
        task = RunStage.of_experiment(
            experiment,
            settings,
            stage="train",
            uploads=list(map(order.recordings, form.recordings)),
            device=",".join(device_names(form.device)),
        )
        return accepted(desk.submit(task, order))


def _check_models(settings: SeparationSettings, device: str, desk: Desk) -> None:
    for step in settings.steps:
        choose_model(step, desk.workspace, device)
