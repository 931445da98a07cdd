"""The Train tab: a name, some recordings and one button."""

from contextlib import suppress
from functools import partial
from typing import Any

import gradio as gr

from rvc.core.errors import RvcError, SettingsError, UnreachableError
from rvc.jobs.status import JobStatus
from rvc.ui.studio import Studio, voice_news
from rvc.ui.tabs.train.form import TrainingForm
from rvc.ui.tabs.train.monitor import Monitor
from rvc.ui.widgets.forms import Inputs, picker, text_line
from rvc.ui.widgets.job_panel import JobPanel
from rvc.ui.widgets.markup import paragraph
from rvc.ui.widgets.report_card import ReportCardView
from rvc.workflows.training.tasks import RunStage, Stage, StageResult
from rvc_i18n import t
from rvc_train.experiment.folder import Experiment, list_experiments
from rvc_train.experiment.saves import list_saves
from rvc_train.settings import TrainingSettings

ORDER = 40

_REFRESH_SECONDS = 2


def build(studio: Studio) -> None:
    form, workspace = TrainingForm(), studio.workspace
    buttons: dict[Stage, gr.Button] = {}
    with gr.Tab(t("Train"), id="train") as tab, gr.Row():
        with gr.Column():
            earlier = picker(t("Earlier trainings"), visible=False)
            name = text_line(t("Name of the voice to train"))
            studio.shared |= {"train-name": name, "train-dataset": form.add_path("dataset")}
            uploads = gr.File(
                label=t("Or drop files here, to add them to logs/NAME/uploads"),
                file_count="multiple", height=170, elem_id="train-files",
            )  # fmt: skip
            form.add_kind()
            studio.when_built(form.follow_kind)
            standing = gr.HTML(elem_id="train-standing")
            buttons["train"] = gr.Button(t("Train"), variant="primary", elem_id="train-button")
            with gr.Row():
                buttons["preprocess"] = gr.Button(t("Preprocess and check"), size="md")
                buttons["estimate"] = gr.Button(t("How long will it take?"), size="md")
            with gr.Accordion(t("Advanced"), open=False, elem_id="train-advanced"):
                form.add_advanced()
                gr.HTML(paragraph(t("Train runs these stages too, when they are needed.")))
                with gr.Row():
                    buttons["extract"] = gr.Button(t("Extract pitch and features"), size="md")
                    buttons["index"] = gr.Button(t("Build the index"), size="md")
        with gr.Column():
            empty = t(
                "Name the voice, choose its recordings and press Train. You can close this page, "
                "or stop and go on later."
            )
            panel = JobPanel(studio, RunStage.kind, empty=empty, done=_summary)
            ReportCardView(studio, "train").follow(panel, RunStage.kind)
            monitor = Monitor(studio, name, form)
            timer, job_news = gr.Timer(_REFRESH_SECONDS, active=False), gr.State(None)
            # The experiment that the form's values belong to. Unlike a State it travels with them.
            recalled = gr.Textbox("", visible="hidden")

    def make_task(stage: Stage, values: Inputs) -> RunStage:
        experiment = Experiment(values[name], workspace)
        settings = form.settings(values, experiment)
        exists = experiment.name in list_experiments(workspace)
        if exists and experiment.name != values[recalled]:
            raise SettingsError(
                "{name} exists, so its own settings are filled in. Check them and press again.",
                name=experiment.name,
            )
        if values[uploads] and settings.dataset not in (None, experiment.uploads):
            raise SettingsError("Give either a folder or dropped files, not both.")
        if not (values[uploads] or settings.dataset or exists):
            raise SettingsError("Choose a folder or add some recordings first.")
        return RunStage.of_experiment(
            experiment,
            settings.changed(dataset=settings.dataset or experiment.settings.dataset),
            stage=stage,
            uploads=values[uploads] or (),
            device=form.devices(values),
        )

    def recall_settings(typed: str | None, filled_from: str | None, folder: str) -> Any:
        chosen = (typed or "").strip()
        if chosen == filled_from:
            return gr.skip()
        if chosen in list_experiments(workspace):
            with suppress(RvcError):
                return {
                    recalled: chosen,
                    uploads: None,
                    **form.filled_with(Experiment(chosen, workspace).record.settings),
                }
        # A new voice keeps what the form shows, but is trained from scratch only when asked.
        if not filled_from:
            return gr.skip()
        # Nor does it inherit the recordings of the voice that was shown.
        with suppress(RvcError):
            if str(Experiment(filled_from, workspace).settings.dataset) == folder:
                folder = ""
        return {recalled: "", dataset: folder, **form.usual_start()}

    def follow_job(status: JobStatus) -> list[Any]:
        voice = status.result.voice if isinstance(status.result, StageResult) else ""
        news = voice_news(voice) if voice and was_watched.pop(status.id, False) else gr.skip()
        if status.active:
            was_watched[status.id] = True
        return [
            gr.Timer(active=status.active),
            (status.id, status.active),
            status.settings["name"] if status.active else gr.skip(),
            news,
        ]

    def recall_latest() -> Any:
        if (status := _latest_training(studio)) is None:
            return gr.skip()
        # The experiment may not have stored these yet.
        latest = status.settings["name"]
        settings = TrainingSettings.of(**status.settings["settings"])
        if latest in list_experiments(workspace):
            with suppress(RvcError):
                stored = Experiment(latest, workspace).record.settings
                kept = {key: getattr(stored, key) for key in status.settings.get("unchanged", ())}
                settings = settings.changed(**kept) if status.active else stored
        return {name: latest, recalled: latest, **form.filled_with(settings)}

    def describe(typed: str) -> list[Any]:
        names = list_experiments(workspace)
        chosen = typed.strip() if typed.strip() in names else None
        status = _latest_training(studio)
        busy = status and status.active and status.settings["name"] == chosen
        said = _standing(chosen, studio) if chosen and not busy else ""
        return [
            gr.update(choices=names, value=chosen, visible=bool(names)),
            paragraph(said) if said else "",
            t("Continue training") if said else t("Train"),
        ]

    # Only a voice that was finished before the user's eyes is chosen in the other tabs.
    was_watched: dict[str, bool] = {}
    quiet = {"show_progress": "hidden"}
    for stage, button in buttons.items():
        inputs = {name, recalled, uploads, form.device, *form.components}
        panel.start_on(button.click, partial(make_task, stage), inputs)
    panel.show(follow_job, [timer, job_news, recalled, studio.voices_changed])
    dataset = studio.shared["train-dataset"]
    filled = [recalled, uploads, *form.components]
    studio.page.load(recall_latest, None, [name, *filled], **quiet)
    earlier.select(lambda chosen: chosen or gr.skip(), earlier, name, **quiet)
    earlier.select(recall_settings, [earlier, recalled, dataset], filled, **quiet)
    # Not on every key, since a new name may begin with an old one.
    gr.on(
        [name.blur, name.submit, *(button.click for button in buttons.values())],
        recall_settings,
        [name, recalled, dataset],
        filled,
        **quiet,
    )
    changes = [name.change, job_news.change, tab.select]
    gr.on(
        changes, describe, name, [earlier, standing, buttons["train"]], trigger_mode="always_last",
        **quiet,
    )  # fmt: skip
    monitor.refresh_on(*changes, timer.tick)


def _latest_training(studio: Studio) -> JobStatus | None:
    with suppress(UnreachableError):
        if job := studio.jobs.latest(RunStage.kind):
            return job.status()
    return None


def _standing(name: str, studio: Studio) -> str:
    """Say where training would go on from, if it has begun."""
    with suppress(RvcError):
        experiment = Experiment(name, studio.workspace)
        if saves := list_saves(experiment):
            epoch, epochs = f"{round(saves[-1].epoch, 1):g}", experiment.settings.epochs
            if experiment.kind.goes_by_the_clock:
                return t(
                    "Saved at epoch {epoch}. Training goes on from there, up to the time limit.",
                    epoch=epoch,
                )
            if saves[-1].epoch >= epochs:
                return t("Trained to epoch {epoch}. Raise Epochs to train further.", epoch=epoch)
            return t(
                "Saved at epoch {epoch} of {epochs}. Training goes on from there.",
                epoch=epoch,
                epochs=epochs,
            )
        if experiment.state_files():
            return t("Training goes on from the latest checkpoint in its folder.")
    return ""


def _summary(status: JobStatus) -> str:
    stage, result = status.settings["stage"], status.result_as(StageResult)
    if stage == "train":
        return t("{name} is ready in the Convert tab.", name=result.voice)
    if result.estimate:
        return t(result.estimate)
    if stage == "index":
        return t("The index is built: {path}.", path=result.outputs[0])
    if stage == "extract":
        return t("Every clip has its pitch and features.")
    return t("The recordings are prepared. Read the dataset check below, then press Train.")
