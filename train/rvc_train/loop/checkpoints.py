"""The checkpoints that training continues from: written whole, found again, and pruned."""

import secrets
import zipfile
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch

from rvc.core.errors import VoiceError
from rvc.core.events import Report, notice
from rvc.core.records import check_not_newer
from rvc.models.checkpoints import damaged, load_checkpoint, save_checkpoint
from rvc_infer.kinds.rvc.voice_file import OUR_KEY
from rvc_train.errors import TrainingError
from rvc_train.experiment.folder import Experiment
from rvc_train.experiment.progress import TrainingProgress
from rvc_train.experiment.saves import list_saves
from rvc_train.loop.trainer import Trainer

STATES_KEPT = 2  # so that there is one to fall back on
_WEBUI_LATEST = 2333333  # in place of the step, when the WebUI keeps only one save


def write_state(experiment: Experiment, trainer: Trainer, progress: TrainingProgress) -> None:
    states = trainer.states(progress)
    if not all(tensor.isfinite().all() for tensor in _tensors(states)):
        raise broke_down(progress)
    ours = {
        "format_version": trainer.state_version,
        "position": asdict(progress),
        "set": secrets.token_hex(8),
    }
    # The main network goes last: without its file, a set is known to have been interrupted.
    written: list[Path] = []
    try:
        for prefix in reversed(experiment.kind.state_files):
            path = experiment.state_path(prefix, progress.step)
            save_checkpoint(path, {**states[prefix], OUR_KEY: ours})
            written.append(path)
    except OSError:
        for path in written:
            path.unlink()
        raise


def restore_latest(
    experiment: Experiment, trainer: Trainer, report: Report
) -> TrainingProgress | None:
    """Load the last whole save. Return None only if nothing was ever saved."""
    files, main = experiment.state_files(), experiment.kind.state_files[0]
    has_own = bool(list_saves(experiment))
    for number in sorted(files, key=lambda n: 0 if n == _WEBUI_LATEST and has_own else n)[::-1]:
        try:
            return _restore(experiment, trainer, number)
        except VoiceError as error:
            report(
                notice("Save {step} cannot be resumed: {cause}", step=number, cause=error.message)
            )
    if has_own or any(experiment.state_path(main, number).exists() for number in files):
        raise TrainingError(
            "No save of {name} is whole enough to resume, and starting again would lose them. "
            "Restore the .pth files in {path} from a backup, or train under a new name.",
            name=experiment.name,
            path=experiment.folder,
        )
    return None


def prune_states(experiment: Experiment, step: int) -> None:
    """Delete our older checkpoints. Those of another program stay."""
    files = experiment.state_files()
    whole = [n for n in sorted(files) if n <= step and len(files[n]) == len(files[step])]
    for number in files.keys() - set(whole[-STATES_KEPT:]):
        for path in files[number]:
            if number < step and _is_ours(path):
                path.unlink()


def broke_down(progress: TrainingProgress) -> TrainingError:
    return TrainingError(
        "Training broke down at step {step}: its values are no longer numbers. Nothing broken "
        "was saved. Lower the learning rate or turn mixed precision off, and train again to go "
        "on from the last save.",
        step=progress.step,
    )


def _restore(experiment: Experiment, trainer: Trainer, number: int) -> TrainingProgress:
    paths = {
        prefix: experiment.state_path(prefix, number) for prefix in experiment.kind.state_files
    }
    for path in paths.values():
        if not path.is_file():
            raise VoiceError("{name} is missing.", name=path.name)
    states = {prefix: load_checkpoint(path) for prefix, path in paths.items()}
    path, main = next(iter(paths.values())), next(iter(states.values()))
    ours = main.get(OUR_KEY)
    if any(state.get(OUR_KEY) != ours for state in states.values()):
        raise VoiceError("{name} and its partner come from different runs.", name=path.name)
    try:
        if ours:
            check_not_newer(path, ours["format_version"], trainer.state_version, TrainingError)
        progress = TrainingProgress(**ours["position"]) if ours else _webui_position(main, number)
        if not all(tensor.isfinite().all() for tensor in _tensors(states)):
            raise damaged(path)
        trainer.restore(states, path.name)
    except (LookupError, TypeError, ValueError, AttributeError):
        raise damaged(path) from None
    return progress


def _webui_position(state: dict[str, Any], number: int) -> TrainingProgress:
    """The WebUI saves at the end of an epoch, and records only that epoch."""
    if number == _WEBUI_LATEST:
        moments = (state.get("optimizer") or {}).get("state", {}).values()
        number = max((int(moment["step"]) for moment in moments), default=0)
    return TrainingProgress(step=number, epochs_done=int(state["iteration"]))


def _is_ours(path: Path) -> bool:
    """Look for our key in the archive's small table of contents, without loading a tensor."""
    try:
        with zipfile.ZipFile(path) as archive:
            contents = next(name for name in archive.namelist() if name.endswith("data.pkl"))
            return OUR_KEY.encode() in archive.read(contents)
    except (zipfile.BadZipFile, StopIteration):
        return False


def _tensors(value: object) -> Iterator[torch.Tensor]:
    if isinstance(value, torch.Tensor):
        yield value
    elif isinstance(value, dict | list | tuple):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _tensors(each)
