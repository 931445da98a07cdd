"""The training loop that every kind of voice shares."""

from __future__ import annotations

import gc
import math
import shutil
import time
from contextlib import closing, nullcontext
from itertools import pairwise
from statistics import fmean

import torch

from rvc.core.errors import Stopped, is_out_of_memory
from rvc.core.events import Event, Notice, Progress, Report, notice, silent
from rvc_train.dataset.check import numbered
from rvc_train.errors import TrainingError
from rvc_train.experiment import checkpoints as resume
from rvc_train.experiment.clips import Clip
from rvc_train.experiment.earlier_runs import has_unlearning
from rvc_train.experiment.features import clips_with_features, pitch_range
from rvc_train.experiment.folder import Experiment
from rvc_train.experiment.progress import TrainingProgress
from rvc_train.experiment.saves import SaveFiles, list_saves, prune_saves
from rvc_train.loop import termination
from rvc_train.loop.batches import choose_held_out, epoch_batches
from rvc_train.loop.curves import VALIDATION, MetricsWriter
from rvc_train.loop.estimate import Estimate, StepTimes, gigabytes
from rvc_train.loop.process_group import ProcessGroup
from rvc_train.loop.validation import validate

_LONGEST_UNSAVED_SECONDS = 20 * 60
_MOST_BAD_STEPS = 5
_METRICS_EVERY_SECONDS = 1
_SILENT_EXAMPLES = 2
_CLIPS_PER_BATCHED_CLIP = 25  # a small dataset needs many steps more than it needs large ones
_USUAL_BATCH = 4
_LONGEST_EXTRACTION_SECONDS = 30  # of one clip; a longer gap lies between two runs
_EXTRACTION_SHARE = 0.5  # at most, so that a large dataset still gets trained


def train(experiment: Experiment, team: ProcessGroup, report: Report) -> None:
    """Train up to the experiment's epochs or minutes, from its last whole save if it has one."""
    try:
        Run(experiment, team, report).train()
    finally:
        _release_memory()


def dry_run(experiment: Experiment, team: ProcessGroup, report: Report) -> Estimate:
    """Time a few real steps, and keep nothing of them."""
    try:
        return Run(experiment, team, report).dry_run()
    finally:
        _release_memory()


class Run:
    def __init__(self, experiment: Experiment, team: ProcessGroup, report: Report) -> None:
        self.experiment, self.settings, self.team = experiment, experiment.settings, team
        self._report = report if team.leads else silent
        self._stop_asked = False
        self._times = StepTimes()
        self._prepared: set[Clip] = set()
        self._epoch: tuple[int, list[list[Clip]]] = -1, []  # its number, and its batches
        self._divide_clips(clips_with_features(experiment))
        self._tell(Progress("Loading the networks"))
        self.trainer = experiment.kind.recipe.make_trainer(experiment, team)
        restored = None
        if not has_unlearning(experiment):  # Only an estimate meets that: training sets it aside.
            restored = resume.restore_latest(experiment, self.trainer, self._tell)
        if restored is None and team.leads:  # the others receive its weights at the first step
            self.trainer.start_fresh(self._report if team.size == 1 else self._tell)
        self.position = restored or TrainingProgress(seconds=team.gather(self._seconds_spent())[0])
        self._contents, learnt = experiment.contents(), experiment.memory.learnt
        has_changed = restored is not None and learnt not in (None, self._contents)
        self._generation = experiment.memory.generation + has_changed
        if has_changed and self._share_done == 1:
            self.position = TrainingProgress(step=self.position.step)
            self._tell(notice("The recordings have changed, so its epochs and minutes count anew."))
        self._saved_step, self._saved_at = self.position.step, time.monotonic()
        fitting = min(team.gather(self.trainer.largest_batch))
        wanted = max(len(self.clips) // _CLIPS_PER_BATCHED_CLIP // team.size, _USUAL_BATCH)
        self._set_batch_size(self.settings.batch_size or min(fitting, wanted))
        if len(set(team.gather((self.position, len(self.clips))))) > 1:
            raise TrainingError(
                "The machines see different copies of {name}. Give them one shared workspace.",
                name=experiment.name,
            )

    def train(self) -> None:
        writer = MetricsWriter(self.experiment.folder, self.position) if self.team.leads else None
        with closing(writer) if writer else nullcontext():
            self._metrics = writer
            self._announce()
            self._take_steps()

    def dry_run(self) -> Estimate:
        start = self.position
        while not self._times.are_enough:
            self._tell(Progress("Timing a few steps", self._times.share_done, 1))
            if self._must_stop():
                raise Stopped
            self._step()
        self.position = start.with_epochs_of(self.position.batches_per_epoch)
        return self._estimate()

    def _seconds_spent(self) -> float:
        """What extraction took of the time limit. The files' times tell, whenever it was run."""
        if not self.experiment.kind.counts_extraction:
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
                raise resume.broke_down(self.position)
            if bad_steps == 1:
                self._tell(
                    notice("Step {step} gave no number, and was skipped.", step=self.position.step)
                )
            recent += [scalars] if is_sound else []
            ends_epoch = not self.position.batches_done
            if recent and (ends_epoch or time.monotonic() - recorded_at > _METRICS_EVERY_SECONDS):
                self._record(recent)
                recent, recorded_at = [], time.monotonic()
            if self._times.are_enough and not has_estimated and self._share_done < 1:
                has_estimated = True
                self._tell(Notice(self._estimate().message))
            self._tell_progress()
            is_overdue = time.monotonic() - self._saved_at > _LONGEST_UNSAVED_SECONDS
            is_due = ends_epoch and self.position.epochs_done % self.settings.save_every == 0
            if is_sound and (self._agree(is_overdue) or is_due):
                self._save()
            stop = self._must_stop()
        self._save()
        if stop and self._share_done < 1:
            self.team.gather(None)  # Nobody leaves while the leader is saving.
            raise Stopped

    def _step(self) -> dict[str, float]:
        """Take the next step, with a smaller batch if memory runs out."""
        while True:
            began, batch = time.monotonic(), self._next_batch()
            try:
                self.trainer.prepare(batch)
                preparing = time.monotonic() - began
                scalars = self.trainer.step(batch, self.position, self._share_done)
                break
            except (RuntimeError, MemoryError) as error:
                if not is_out_of_memory(error):
                    raise
            self._shrink_batch()  # out here, where the traceback no longer holds the tensors
        seconds, preparing, *values = self.team.mean(
            [time.monotonic() - began, preparing, *scalars.values()]
        )
        self._times.add(seconds - preparing, preparing, len(set(batch) - self._prepared))
        self._prepared.update(batch)
        self.position = self.position.after_step(seconds)
        return dict(zip(scalars, values, strict=True))

    def _next_batch(self) -> list[Clip]:
        if self._epoch[0] != self.position.epochs_done:
            self._epoch = self.position.epochs_done, self._batches_of(self.position.epochs_done)
        return self._epoch[1][self.position.batches_done][self.team.rank :: self.team.size]

    def _batches_of(self, epoch: int) -> list[list[Clip]]:
        return epoch_batches(
            self.clips, self.batch_size * self.team.size, self.settings.seed, epoch
        )

    def _set_batch_size(self, size: int) -> None:
        self.batch_size = size
        self._epoch = self.position.epochs_done, self._batches_of(self.position.epochs_done)
        self.position = self.position.with_epochs_of(len(self._epoch[1]))

    def _shrink_batch(self) -> None:
        _release_memory()
        # The other members of a team are mid-step, and cannot be called back.
        if self.batch_size == 1 or self.team.size > 1:
            raise TrainingError(
                "Memory ran out with a batch size of {size}. Close other programs, or lower the "
                "batch size or the clip length, and train again to go on from the last save.",
                size=self.batch_size,
            )
        self._set_batch_size(self.batch_size // 2)
        self._tell(notice("Memory ran out, so the batch size is now {size}.", size=self.batch_size))

    def _save(self) -> None:
        position, experiment = self.position, self.experiment
        files = SaveFiles.of(experiment, position.step)
        is_new = position.step != self._saved_step
        self._saved_step = position.step
        if self.team.leads and (is_new or (position.step and not files.record.is_file())):
            if is_new:
                resume.write_state(experiment, self.trainer, position)
                experiment.remember(learnt=self._contents, generation=self._generation)
                resume.prune_states(experiment, position.step)
            self._write_save(files)
            prune_saves(experiment)
        self._saved_at = time.monotonic()

    def _write_save(self, files: SaveFiles) -> None:
        position = self.position
        scores = validate(self.trainer, self.judged, self.settings.rate_hz, position.epochs, files)
        if not math.isfinite(scores.mel_distance):
            raise resume.broke_down(position)
        self.trainer.write_voice(files.voice, self._pitch_range, self._notes())
        scores.model_copy(update={"generation": self.experiment.memory.generation}).write(
            files.record
        )
        if self._metrics:
            self._metrics.add(position, {VALIDATION: scores.mel_distance})

    def _notes(self) -> str:
        manifest, notes = self.experiment.manifest(), [f"{self.position.last_epoch}epoch"]
        if manifest and len(manifest.speakers) > 1:
            notes.append(f"Speakers: {numbered(manifest.speakers)}")
        return ". ".join(notes)

    def _divide_clips(self, every: list[Clip]) -> None:
        held_out = choose_held_out(every, self.experiment.memory.held_out)
        if self.team.leads:
            self.experiment.remember(held_out=[clip.name for clip in held_out])
        if not held_out:
            self._tell(notice("Too few clips to hold one out, so previews use a training clip."))
        silence = self.experiment.silence()
        self.judged = held_out or every[:1]
        self.clips = [clip for clip in every if clip not in held_out]
        self.clips += [silence] * _SILENT_EXAMPLES if silence.features_path.is_file() else []
        self._pitch_range = pitch_range(every)

    def _announce(self) -> None:
        position = self.position
        if self._share_done == 1:
            self._tell(
                notice("Its time is used up. Raise the time limit to train further.")
                if position.epochs_done < self.settings.epochs
                else notice(
                    "It is already trained to epoch {epoch}. Raise the epochs to train further.",
                    epoch=position.last_epoch,
                )
            )
            return
        needed, free = self.trainer.state_bytes + self.trainer.voice_bytes, self._free_bytes
        if free < needed:
            raise TrainingError(
                "One save needs {needed} GB, but only {free} GB are free in {path}. Free some "
                "space first.",
                needed=gigabytes(needed),
                free=gigabytes(free),
                path=self.experiment.folder,
            )
        if position.step:
            self._tell(
                notice(
                    "Resuming at epoch {epoch} from the save of step {step}, with the optimiser's "
                    "state restored.",
                    epoch=position.epochs_done + 1,
                    step=position.step,
                )
            )
            self._save()  # completes a save that was interrupted after its checkpoints
        self._tell_progress()

    def _estimate(self) -> Estimate:
        settings, position, trainer = self.settings, self.position, self.trainer
        pace = self._times.seconds_per_step
        preparing = self._times.seconds_per_new_clip * len(set(self.clips) - self._prepared)
        steps = max(settings.epochs - position.epochs, 0) * position.batches_per_epoch
        if settings.minutes:
            left = max(60 * settings.minutes - position.seconds, 0)
            preparing = min(preparing, left / 2)
            steps = min(steps, (left - preparing) / pace)
        saves = 1 + max(
            steps // (settings.save_every * position.batches_per_epoch),
            steps * pace // _LONGEST_UNSAVED_SECONDS,
        )
        # A new save is written before an old one is pruned, and the voice is copied at the end.
        states = min(saves, max(resume.STATES_KEPT - len(self.experiment.state_files()), 0) + 1)
        voices = min(saves, max(settings.keep_saves - len(list_saves(self.experiment)), 0) + 2) + 1
        features = sum(clip.features_path.stat().st_size for clip in self.clips)
        copies = 1 if self.experiment.index_path else 2
        indexes = features * copies if self.experiment.kind.has_index_file else 0
        disk = states * trainer.state_bytes + voices * trainer.voice_bytes + indexes
        batch_size = self.batch_size * self.team.size
        seconds = steps * pace + preparing if steps else 0
        return Estimate(seconds, pace, round(steps), batch_size, int(disk), self._free_bytes)

    def _record(self, recent: list[dict[str, float]]) -> None:
        means = {name: fmean(scalars[name] for scalars in recent) for name in recent[-1]}
        if self._metrics:
            self._metrics.add(self.position, {n: v for n, v in means.items() if math.isfinite(v)})

    def _tell_progress(self) -> None:
        epochs = self.settings.epochs
        epoch = max(self.position.last_epoch, 1)
        # When the clock is ahead of the epochs, the last of them will not be reached.
        limit, position = 60 * self.settings.minutes, self.position
        is_timed = limit and position.seconds / limit >= position.epochs / epochs
        detail = str(epoch) if is_timed else f"{epoch}/{epochs}"
        self._tell(Progress("Training", self._share_done * epochs, epochs, detail, unit="Epoch"))

    def _tell(self, event: Event) -> None:
        """Note a request to stop, which is granted between steps, by the whole team at once."""
        try:
            self._report(event)
        except Stopped:
            self._stop_asked = True

    def _must_stop(self) -> bool:
        return self._agree(self._stop_asked or termination.is_requested())

    def _agree(self, wish: bool) -> bool:
        return self.team.mean([wish])[0] > 0

    @property
    def _share_done(self) -> float:
        return self.position.share_done(self.settings)

    @property
    def _free_bytes(self) -> int:
        return shutil.disk_usage(self.experiment.folder).free


def _release_memory() -> None:
    gc.collect()
    if torch.cuda.is_initialized():
        torch.cuda.empty_cache()
