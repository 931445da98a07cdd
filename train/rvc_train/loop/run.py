"""The training loop that every kind of voice shares."""

import gc
import math
import sys
import time
from contextlib import closing, nullcontext
from functools import partial
from importlib import import_module
from itertools import chain, count, islice, pairwise
from statistics import fmean

import torch

from rvc.core.devices import release_device_memory
from rvc.core.errors import Stopped, is_out_of_memory
from rvc.core.events import Event, Notice, Progress, Report, notice, silent
from rvc_train.dataset.check import numbered
from rvc_train.errors import TrainingError, gigabytes
from rvc_train.experiment.clips import Clip
from rvc_train.experiment.curves import VALIDATION, MetricsWriter
from rvc_train.experiment.earlier_runs import has_unlearning
from rvc_train.experiment.features import clips_with_features, pitch_range
from rvc_train.experiment.folder import Experiment
from rvc_train.experiment.progress import TrainingProgress
from rvc_train.experiment.saves import SaveFiles, list_saves, prune_saves
from rvc_train.loop import checkpoints, termination
from rvc_train.loop.batches import choose_held_out, epoch_batches, read_batches
from rvc_train.loop.estimate import Estimate, StepTimes
from rvc_train.loop.process_group import ProcessGroup
from rvc_train.loop.trainer import Trainer
from rvc_train.loop.validation import validate

_LONGEST_UNSAVED_SECONDS = 20 * 60
_MOST_BAD_STEPS = 5
_METRICS_EVERY_SECONDS = 1
_SILENT_EXAMPLES = 2
_CLIPS_PER_BATCHED_CLIP = 25  # a small dataset needs many steps more than it needs large ones
_USUAL_BATCH = 4
_LONGEST_EXTRACTION_SECONDS = 30  # of one clip; a longer gap lies between two runs
_EXTRACTION_SHARE = 0.5  # at most, so that a large dataset still gets trained


def train(experiment: Experiment, group: ProcessGroup, report: Report) -> None:
    """Train up to the experiment's epochs or minutes, from its last whole save if it has one."""
    try:
        TrainingLoop(experiment, group, report).train()
    finally:
        _release_memory()


def dry_run(experiment: Experiment, group: ProcessGroup, report: Report) -> Estimate:
    """Time a few real steps, and keep nothing of them."""
    try:
        return TrainingLoop(experiment, group, report).dry_run()
    finally:
        _release_memory()


class TrainingLoop:
    def __init__(self, experiment: Experiment, group: ProcessGroup, report: Report) -> None:
        self.experiment, self.settings, self.group = experiment, experiment.settings, group
        self._report = report if group.leads else silent
        self._stop_asked = False
        self._times = StepTimes()
        self._prepared: set[Clip] = set()
        self._divide_clips(clips_with_features(experiment))
        self._tell(Progress("Loading the networks"))
        self.trainer: Trainer = import_module(experiment.kind.trainer).make_trainer(
            experiment, group
        )
        restored = None
        if not has_unlearning(experiment):  # Only an estimate meets that: training sets it aside.
            restored = checkpoints.restore_latest(experiment, self.trainer, self._tell)
        if restored is None and group.leads:  # the others receive its weights at the first step
            self.trainer.start_fresh(self._report if group.size == 1 else self._tell)
        self.progress = restored or TrainingProgress(seconds=group.gather(self._seconds_spent())[0])
        self._contents, learnt = experiment.contents(), experiment.record.learnt
        has_changed = restored is not None and learnt not in (None, self._contents)
        self._generation = experiment.record.generation + has_changed
        if has_changed and self._share_done == 1:
            self.progress = TrainingProgress(step=self.progress.step)
            self._tell(notice("The recordings have changed, so its epochs and minutes count anew."))
        self._saved_step, self._saved_at = self.progress.step, time.monotonic()
        fitting = min(group.gather(self.trainer.largest_batch))
        wanted = max(len(self.clips) // _CLIPS_PER_BATCHED_CLIP // group.size, _USUAL_BATCH)
        self._set_batch_size(self.settings.batch_size or min(fitting, wanted))
        if len(set(group.gather((self.progress, len(self.clips))))) > 1:
            raise TrainingError(
                "The machines see different copies of {name}. Give them one shared workspace.",
                name=experiment.name,
            )

    def train(self) -> None:
        writer = MetricsWriter(self.experiment.folder, self.progress) if self.group.leads else None
        with closing(writer) if writer else nullcontext():
            self._metrics = writer
            self._announce()
            self._take_steps()

    def dry_run(self) -> Estimate:
        start = self.progress
        while not self._times.are_enough:
            self._tell(Progress("Timing a few steps", self._times.share_done, 1))
            if self._must_stop():
                raise Stopped
            self._step()
        self.progress = start.with_epochs_of(self.progress.batches_per_epoch)
        return self._estimate()

    def _seconds_spent(self) -> float:
        """What extraction took of the time limit. The files' times tell, whenever it was run."""
        if not self.trainer.counts_extraction:
            return 0
        clips = self.experiment.clips()
        paths = [path for clip in clips for path in (clip.pitch_path, clip.features_path)]
        gaps = (b - a for a, b in pairwise(sorted(path.stat().st_mtime for path in paths)))
        spent = sum(gap for gap in gaps if gap < _LONGEST_EXTRACTION_SECONDS)
        return min(spent, _EXTRACTION_SHARE * 60 * self.settings.minutes)

    def _take_steps(self) -> None:
        bad_steps, recent, recorded_at = 0, [], 0.0
        stop, has_estimated = self._must_stop(), False
        while not stop and self._share_done < 1:
            scalars = self._step()
            is_sound = all(math.isfinite(v) for n, v in scalars.items() if n.startswith("loss/"))
            bad_steps = 0 if is_sound else bad_steps + 1
            if bad_steps == _MOST_BAD_STEPS or (bad_steps and self._share_done == 1):
                raise checkpoints.broke_down(self.progress)
            if bad_steps == 1:
                self._tell(
                    notice("Step {step} gave no number, and was skipped.", step=self.progress.step)
                )
            recent += [scalars] if is_sound else []
            ends_epoch = not self.progress.batches_done
            if recent and (ends_epoch or time.monotonic() - recorded_at > _METRICS_EVERY_SECONDS):
                self._record(recent)
                recent, recorded_at = [], time.monotonic()
            if self._times.are_enough and not has_estimated and self._share_done < 1:
                has_estimated = True
                self._tell(Notice(self._estimate().message))
            self._tell_progress()
            is_overdue = time.monotonic() - self._saved_at > _LONGEST_UNSAVED_SECONDS
            is_due = ends_epoch and self.progress.epochs_done % self.settings.save_every == 0
            if is_sound and (self._agree(is_overdue) or is_due):
                self._save()
            stop = self._must_stop()
        self._save()
        if stop and self._share_done < 1:
            self.group.gather(None)  # Nobody leaves while the leader is saving.
            raise Stopped

    def _step(self) -> dict[str, float]:
        """Take the next step, with a smaller batch if memory runs out."""
        while True:
            began = time.monotonic()
            try:
                clips, examples = zip(*next(self._batches), strict=True)
                reading = time.monotonic() - began
                scalars = self.trainer.step(examples, self.progress)
                break
            except (RuntimeError, MemoryError) as error:
                if not is_out_of_memory(error):
                    raise
            self._shrink_batch()  # out here, where the traceback no longer holds the tensors
        new_clips = len(set(clips) - self._prepared)  # whose first reading may analyse them
        seconds, preparing, *values = self.group.mean(
            [time.monotonic() - began, reading if new_clips else 0, *scalars.values()]
        )
        self._times.add(seconds - preparing, preparing, new_clips)
        self._prepared.update(clips)
        self.progress = self.progress.after_step(seconds)
        return dict(zip(scalars, values, strict=True))

    def _set_batch_size(self, size: int) -> None:
        """The batches to come follow from the seed and the progress, so resuming is exact."""
        group, self.batch_size = self.group, size
        of_epoch = partial(epoch_batches, self.clips, size * group.size, self.settings.seed)
        self.progress = self.progress.with_epochs_of(len(of_epoch(0)))
        every = chain.from_iterable(map(of_epoch, count(self.progress.epochs_done)))
        own = (b[group.rank :: group.size] for b in islice(every, self.progress.batches_done, None))
        workers = self.trainer.readers if _reads_ahead(group.device) else 0
        self._batches = read_batches(own, self.trainer.read, workers)

    def _shrink_batch(self) -> None:
        _release_memory()
        # The other members of a group are mid-step, and cannot be called back.
        if self.batch_size == 1 or self.group.size > 1:
            raise TrainingError(
                "Memory ran out with a batch size of {size}. Close other programs, or lower the "
                "batch size or the clip length, and train again to go on from the last save.",
                size=self.batch_size,
            )
        self._set_batch_size(self.batch_size // 2)
        self._tell(notice("Memory ran out, so the batch size is now {size}.", size=self.batch_size))

    def _save(self) -> None:
        progress, experiment = self.progress, self.experiment
        files = SaveFiles.of(experiment, progress.step)
        is_new = progress.step != self._saved_step
        self._saved_step = progress.step
        if self.group.leads and (is_new or (progress.step and not files.record.is_file())):
            if is_new:
                checkpoints.write_state(experiment, self.trainer, progress)
                experiment.remember(learnt=self._contents, generation=self._generation)
                checkpoints.prune_states(experiment, progress.step)
            self._write_save(files)
            prune_saves(experiment)
        self._saved_at = time.monotonic()

    def _write_save(self, files: SaveFiles) -> None:
        progress = self.progress
        scores = validate(self.trainer, self.judged, self.settings.rate_hz, progress.epochs, files)
        if not math.isfinite(scores.mel_distance):
            raise checkpoints.broke_down(progress)
        self.trainer.write_voice(files.voice, self._pitch_range, self._notes())
        scores.generation = self.experiment.record.generation
        scores.write(files.record)
        if self._metrics:
            self._metrics.add(progress, {VALIDATION: scores.mel_distance})

    def _notes(self) -> str:
        manifest, notes = self.experiment.manifest(), [f"{self.progress.last_epoch}epoch"]
        if manifest and len(manifest.speakers) > 1:
            notes.append(f"Speakers: {numbered(manifest.speakers)}")
        return ". ".join(notes)

    def _divide_clips(self, every: list[Clip]) -> None:
        held_out = choose_held_out(every, self.experiment.record.held_out)
        if self.group.leads:
            self.experiment.remember(held_out=[clip.name for clip in held_out])
        if not held_out:
            self._tell(notice("Too few clips to hold one out, so previews use a training clip."))
        silence = self.experiment.silence()
        self.judged = held_out or every[:1]
        self.clips = [clip for clip in every if clip not in held_out]
        self.clips += [silence] * _SILENT_EXAMPLES if silence.features_path.is_file() else []
        self._pitch_range = pitch_range(every)

    def _announce(self) -> None:
        progress = self.progress
        if self._share_done == 1:
            self._tell(
                notice("Its time is used up. Raise the time limit to train further.")
                if progress.epochs_done < self.settings.epochs
                else notice(
                    "It is already trained to epoch {epoch}. Raise the epochs to train further.",
                    epoch=progress.last_epoch,
                )
            )
            return
        needed = self.trainer.state_bytes + self.trainer.voice_bytes
        free = self.experiment.free_bytes
        if free < needed:
            raise TrainingError(
                "One save needs {needed} GB, but only {free} GB are free in {path}. Free some "
                "space first.",
                needed=gigabytes(needed),
                free=gigabytes(free),
                path=self.experiment.folder,
            )
        if progress.step:
            self._tell(
                notice(
                    "Resuming at epoch {epoch} from the save of step {step}, with the optimiser's "
                    "state restored.",
                    epoch=progress.epochs_done + 1,
                    step=progress.step,
                )
            )
            self._save()  # completes a save that was interrupted after its checkpoints
        self._tell_progress()

    def _estimate(self) -> Estimate:
        settings, progress, trainer = self.settings, self.progress, self.trainer
        pace = self._times.seconds_per_step
        preparing = self._times.seconds_per_new_clip * len(set(self.clips) - self._prepared)
        steps = max(settings.epochs - progress.epochs, 0) * progress.batches_per_epoch
        if settings.minutes:
            left = max(60 * settings.minutes - progress.seconds, 0)
            preparing = min(preparing, left / 2)
            steps = min(steps, (left - preparing) / pace)
        saves = 1 + max(
            steps // (settings.save_every * progress.batches_per_epoch),
            steps * pace // _LONGEST_UNSAVED_SECONDS,
        )
        # A new save is written before an old one is pruned, and the voice is copied at the end.
        states = min(
            saves, max(checkpoints.STATES_KEPT - len(self.experiment.state_files()), 0) + 1
        )
        voices = min(saves, max(settings.keep_saves - len(list_saves(self.experiment)), 0) + 2) + 1
        features = sum(clip.features_path.stat().st_size for clip in self.clips)
        copies = 1 if self.experiment.index_path else 2
        indexes = features * copies if self.experiment.kind.is_rvc else 0
        disk = states * trainer.state_bytes + voices * trainer.voice_bytes + indexes
        batch_size = self.batch_size * self.group.size
        seconds = steps * pace + preparing if steps else 0
        return Estimate(
            seconds, pace, round(steps), batch_size, int(disk), self.experiment.free_bytes
        )

    def _record(self, recent: list[dict[str, float]]) -> None:
        means = {name: fmean(scalars[name] for scalars in recent) for name in recent[-1]}
        if self._metrics:
            self._metrics.add(self.progress, {n: v for n, v in means.items() if math.isfinite(v)})

    def _tell_progress(self) -> None:
        epochs = self.settings.epochs
        epoch = max(self.progress.last_epoch, 1)
        # When the clock is ahead of the epochs, the last of them will not be reached.
        limit, progress = 60 * self.settings.minutes, self.progress
        is_timed = limit and progress.seconds / limit >= progress.epochs / epochs
        detail = str(epoch) if is_timed else f"{epoch}/{epochs}"
        self._tell(Progress("Training", self._share_done * epochs, epochs, detail, unit="Epoch"))

    def _tell(self, event: Event) -> None:
        """Note a request to stop, which is granted between steps, by the whole group at once."""
        try:
            self._report(event)
        except Stopped:
            self._stop_asked = True

    def _must_stop(self) -> bool:
        return self._agree(self._stop_asked or termination.is_requested())

    def _agree(self, wish: bool) -> bool:
        return self.group.mean([wish])[0] > 0

    @property
    def _share_done(self) -> float:
        return self.progress.share_done(self.settings)


def _reads_ahead(device: torch.device) -> bool:
    """A CPU has no core to spare. Without fork, a worker would run its caller's script again."""
    return device.type == "cuda" and sys.platform == "linux"


def _release_memory() -> None:
    gc.collect()
    release_device_memory()
