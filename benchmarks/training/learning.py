"""Whether training learns: the validation mel distance of the small network, save by save.

    python -m benchmarks.training.learning EXPERIMENT --dataset DIR [--epochs 3]

Where the official ContentVec cannot be had, put a stand-in at assets/hubert_base/.
"""

import argparse
import sys
import time

import torch

import rvc
from rvc.core.workspace import Workspace
from rvc_train.experiment.curves import VALIDATION, read_metrics
from rvc_train.experiment.folder import Experiment
from rvc_train.loop.process_group import ProcessGroup
from rvc_train.loop.run import TrainingLoop
from rvc_train.loop.validation import validate


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("experiment")
    parser.add_argument("--dataset", required=True)
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--learning-rate", type=float, default=5e-4)
    options = parser.parse_args()

    def report(event: object) -> None:
        if isinstance(event, rvc.Notice):
            print(event, file=sys.stderr)

    training = rvc.Training(options.experiment, report=report)
    print(training.preprocess(dataset=options.dataset, sample_rate="32k"))
    training.extract(
        pitch_method="pm", network="small", from_scratch=True, batch_size=4, save_every=1,
        epochs=options.epochs, learning_rate=options.learning_rate,
    )  # fmt: skip
    experiment = Experiment(options.experiment, Workspace.locate())
    start = TrainingLoop(experiment, ProcessGroup(torch.device("cpu")), report)
    scores = validate(start.trainer, start.judged, experiment.settings.rate_hz, 0)
    print(f"step {start.progress.step}: {scores.mel_distance:.3f} on {len(start.judged)} clips")
    began = time.process_time()
    training.train()
    for row in read_metrics(experiment.folder):
        if VALIDATION in row:
            print(f"step {row['step']}: {row[VALIDATION]:.3f}")
    print(f"{time.process_time() - began:.0f} CPU seconds, with the index")


if __name__ == "__main__":
    main()
