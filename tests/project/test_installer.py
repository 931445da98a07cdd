import subprocess

import pytest

from scripts import install


@pytest.mark.parametrize(
    ("cards", "backend"),
    [(b"6.1\r\n", "cu126"), (b"7.5\n", "auto"), (b"6.1\n12.0\n", "auto"), (b"[N/A]\n", "auto")],
)
def test_a_card_before_turing_gets_the_torch_that_still_has_it(cards, backend, monkeypatch):
    commands = []
    monkeypatch.setenv("UV_TORCH_BACKEND", "auto")
    monkeypatch.setattr(
        subprocess, "run", lambda command, **_: subprocess.CompletedProcess(command, 0, cards)
    )
    monkeypatch.setattr(subprocess, "call", lambda command: commands.append(command) or 0)
    install.install_torch()
    assert commands[0][-1] == f"--torch-backend={backend}"
