"""Seconds per step and peak memory of the full-size network: ours against plain eager torch.

    python -m benchmarks.training.speed EXPERIMENT [--batch-size 4] [--steps 3] [--device cpu]

EXPERIMENT has been through `rvc preprocess` and `rvc extract`. Each side runs in a process of its
own and they take turns on the same batches, so other load on the machine falls on both alike.
Where that load varies from step to step, pin the run to one core, add --together, and read only
the CPU seconds.
"""

import argparse
import json
import multiprocessing
import resource
import statistics
import time
from multiprocessing.connection import Connection

import torch

from benchmarks.training.plain import PlainTrainer
from rvc.core.devices import torch_device
from rvc.core.workspace import Workspace
from rvc_train.experiment.features import clips_with_features
from rvc_train.experiment.folder import Experiment
from rvc_train.kinds.rvc.examples import Batch, Example
from rvc_train.kinds.rvc.trainer import RvcTrainer
from rvc_train.loop.batches import epoch_batches
from rvc_train.loop.process_group import ProcessGroup


def take_steps(side: str, options: argparse.Namespace, pipe: Connection) -> None:
    experiment = Experiment(options.experiment, Workspace.locate())
    settings, device = experiment.settings.changed(network="full"), torch_device(options.device)
    if side == "ours":
        trainer = RvcTrainer(settings, experiment.workspace, ProcessGroup(device))
    else:
        trainer = PlainTrainer(settings, device)
    rate = [settings.learning_rate] if side == "ours" else []
    batches = epoch_batches(clips_with_features(experiment), options.batch_size, settings.seed, 0)
    pipe.send("ready")
    while (step := pipe.recv()) is not None:
        examples = [Example.read(clip) for clip in batches[step]]
        batch = Batch.of(examples, trainer.spectrogram)
        began = time.perf_counter(), time.process_time()
        if side == "ours":  # the original caches its spectrograms, and we compute them
            batch = Batch.of(examples, trainer.spectrogram)
        starts = (batch.lengths - trainer.synthesizer.segment_frames) // 2
        scalars = trainer.learn(batch, starts, torch.Generator(device).manual_seed(step), *rate)
        pipe.send(
            {
                "seconds": time.perf_counter() - began[0],
                "cpu_seconds": time.process_time() - began[1],
                "peak_gigabytes": _peak_bytes(device) / 1e9,
                "frames": batch.mask.shape[2],
                **{name: scalars[name] for name in ("loss/d/total", "loss/g/total")},
            }
        )


def _peak_bytes(device: torch.device) -> int:
    if device.type == "cuda":
        return torch.cuda.max_memory_allocated(device)
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("experiment")
    parser.add_argument("--batch-size", type=int, default=4)
    parser.add_argument("--steps", type=int, default=3, help="after one that warms up")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--together", action="store_true", help="step both sides at once")
    options = parser.parse_args()
    context, pipes = multiprocessing.get_context("spawn"), {}
    for side in ("plain", "ours"):
        pipes[side], theirs = context.Pipe()
        context.Process(target=take_steps, args=(side, options, theirs), daemon=True).start()
        theirs.close()
        pipes[side].recv()
    rows = {side: [] for side in pipes}
    for step in range(1 + options.steps):
        for pipe in pipes.values() if options.together else ():
            pipe.send(step)
        for side, pipe in pipes.items():
            if not options.together:
                pipe.send(step)
            rows[side].append(row := pipe.recv())
            print(step, side, json.dumps({name: round(value, 3) for name, value in row.items()}))
    for pipe in pipes.values():
        pipe.send(None)
    for clock in ("seconds", "cpu_seconds"):
        plain, ours = (statistics.fmean(row[clock] for row in each[1:]) for each in rows.values())
        print(f"{clock} per step: plain {plain:.2f}, ours {ours:.2f}, {plain / ours:.2f}x")


if __name__ == "__main__":
    main()
