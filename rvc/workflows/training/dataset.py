"""Opening an experiment's dataset, without what is known not to be the voice."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from rvc.core.confinement import allowed_folders, confined
from rvc.core.events import Notice, Report
from rvc.workflows.dataset.transcripts import RECORD_NAME, Transcript, Transcripts
from rvc_i18n import Message, message
from rvc_train.dataset import recordings
from rvc_train.dataset.recordings import Recordings
from rvc_train.errors import DatasetError, TrainingError
from rvc_train.experiment import clips
from rvc_train.experiment.folder import Experiment


@contextmanager
def open_dataset(experiment: Experiment, report: Report) -> Iterator[Recordings]:
    dataset, folders = experiment.settings.dataset, allowed_folders()
    if dataset is None:
        raise TrainingError("Choose a folder of recordings for {name} first.", name=experiment.name)
    skip = [_own_folder(experiment, dataset.resolve())]
    with ExitStack() as stack:
        # What an experiment remembers was allowed when it was given. Links out of it never were.
        with confined(folders and [*folders, os.path.realpath(dataset)]):
            found = stack.enter_context(
                recordings.opened(dataset, experiment.folder, skip, report, without_speech)
            )
        yield found


def _own_folder(experiment: Experiment, dataset: Path) -> Path:
    """A dataset may lie above the workspace, but no clip may become a recording."""
    folder = experiment.folder.resolve()
    if dataset in (folder, folder / clips.AUDIO_FOLDER, folder / clips.AUDIO_16K_FOLDER):
        raise TrainingError(
            "{path} is where the experiment keeps its own clips. Choose the folder of your "
            "recordings.",
            path=dataset,
        )
    return experiment.workspace.logs if dataset != folder.parent else folder


def without_speech(found: Recordings, report: Report) -> dict[Path, Message]:
    """Clips are known by their content, since a zip or a person may have renamed them."""
    heard: list[Transcript] = []
    for folder in found.folders:
        try:
            heard += (
                Transcripts.of(folder).clips.values() if (folder / RECORD_NAME).exists() else ()
            )
        except DatasetError as error:  # Other programs use that name too.
            report(Notice(error.message))
    mute = {clip.audio for clip in heard if clip.lacks_speech}
    mute -= {clip.audio for clip in heard if clip.text}
    reason = message("Transcribe heard no speech in it. If it is the voice, give it a text there.")
    return {p: reason for p in found.paths.values() if mute and recordings.identity(p) in mute}
