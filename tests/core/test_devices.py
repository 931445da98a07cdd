import pytest
import torch

from rvc.core import devices


@pytest.mark.parametrize(
    ("complaint", "chosen"),
    [("CUDA error: no kernel image is available", "cpu"), ("CUDA out of memory", "cuda:0")],
)
def test_auto_passes_over_a_card_that_torch_was_not_built_for(complaint, chosen, monkeypatch):
    def refuse(*_, **__):
        raise RuntimeError(complaint)

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", refuse)
    monkeypatch.setattr(devices, "_computes", devices._computes.__wrapped__)
    assert str(devices.torch_device()) == chosen
