"""The records of an experiment."""

from typing import ClassVar

from rvc.core import records
from rvc.core.errors import RvcError
from rvc_train.errors import TrainingError


class Record(records.Record):
    error: ClassVar[type[RvcError]] = TrainingError
