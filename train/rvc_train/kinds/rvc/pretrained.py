"""The weights that training starts from."""

from pathlib import Path

from rvc.core.errors import ModelUnavailableError, SettingsError
from rvc.core.events import Report
from rvc.core.workspace import Workspace
from rvc.models.catalogue import pretrained
from rvc_train.settings import TrainingSettings


def starting_files(
    settings: TrainingSettings, workspace: Workspace, report: Report
) -> dict[str, Path]:
    """Return the G and the D file; none only when training from scratch was asked for."""
    own = {"G": settings.pretrained_generator, "D": settings.pretrained_discriminator}
    if settings.from_scratch:
        if any(own.values()):
            raise SettingsError(
                "Choose either pretrained files or training from scratch, not both."
            )
        return {}
    if settings.network != "full" and not all(own.values()):
        raise SettingsError(
            "There are no official pretrained files for the small network. Turn on training from "
            "scratch (--from-scratch), or choose the full size."
        )
    for path in own.values():
        if path and not path.is_file():
            raise SettingsError("{path} does not exist. Check the name and the folder.", path=path)
    try:
        return {
            network: path
            or pretrained(
                network, settings.version, settings.sample_rate, settings.uses_pitch
            ).fetch(workspace, report)
            for network, path in own.items()
        }
    except ModelUnavailableError as error:
        raise ModelUnavailableError(
            "{cause} You can also choose pretrained files of your own, or ask for training from "
            "scratch (--from-scratch), which needs many hours of audio.",
            cause=error.message,
        ) from error
