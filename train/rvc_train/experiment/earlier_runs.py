"""Weights cannot unlearn a recording. When one is taken out, the run is set aside for a new one."""

from itertools import count
from pathlib import Path

from rvc.core.events import Report, notice
from rvc.core.files import retrying
from rvc_train.experiment.clips import ADOPTED
from rvc_train.experiment.curves import metrics_path
from rvc_train.experiment.folder import Experiment, ExperimentRecord
from rvc_train.settings import FIXED_BY_TRAINING

_FOLDER = "earlier"
_RECORD_NAME = "run.json"
_OF_A_RUN = {"learnt", "generation", "held_out", "automatic_rate"}


def has_unlearning(experiment: Experiment) -> bool:
    """Whether the weights hold a recording that has left the dataset.

    A clip from the RVC WebUI does not count: that program's checkpoints stay where they are.
    """
    gone = set(experiment.record.learnt or ()) - set(experiment.contents())
    return any(not each.startswith(ADOPTED) for each in gone)


def follow_dataset(experiment: Experiment, report: Report) -> bool:
    """Put the run that belongs to today's recordings in place. Return whether anything moved."""
    record, home = experiment.record, experiment.folder / _FOLDER
    if record.learnt == experiment.contents():
        return False
    earlier = _earlier_run(experiment, home)
    if not earlier and not has_unlearning(experiment):
        return False
    if record.learnt is not None:
        target = next(home / str(n) for n in count(1) if not (home / str(n)).exists())
        record.write(target / _RECORD_NAME)
        _move(_files_of_run(experiment), target)
        experiment.remember(learnt=None, generation=0, held_out=[])
        if not earlier:
            report(
                notice(
                    "Recordings were removed or changed, so training starts again. The earlier "
                    "training is kept in {path}, and returns if they do.",
                    path=target,
                )
            )
    if earlier:
        folder, its = earlier
        _move([path for path in folder.iterdir() if path.name != _RECORD_NAME], experiment.folder)
        experiment.remember(**its.model_dump(include=_OF_A_RUN))
        (folder / _RECORD_NAME).unlink()
        folder.rmdir()
        report(notice("These recordings were trained before, so that training is brought back."))
    return True


def _earlier_run(experiment: Experiment, home: Path) -> tuple[Path, ExperimentRecord] | None:
    for path in sorted(home.glob(f"*/{_RECORD_NAME}")):
        record, now = ExperimentRecord.read(path), experiment.record.settings
        assert record
        fits = all(getattr(record.settings, key) == getattr(now, key) for key in FIXED_BY_TRAINING)
        if fits and record.learnt == experiment.contents():
            return path.parent, record
    return None


def _files_of_run(experiment: Experiment) -> list[Path]:
    folder = experiment.folder
    states = [path for paths in experiment.state_files().values() for path in paths]
    others = [folder / "saves", metrics_path(folder), *folder.glob("events.out.tfevents.*")]
    return [*filter(Path.exists, others), *states]


def _move(paths: list[Path], folder: Path) -> None:
    for path in paths:
        retrying(lambda path=path: path.replace(folder / path.name))  # type: ignore[misc]
