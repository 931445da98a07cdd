import os
import site
import subprocess
import sys
import venv

import soundfile

from rvc.voices.saved_settings import save_settings
from tests.support.reference import ROOT
from tests.support.signals import speech, write_wav


def test_a_wheel_converts_outside_the_checkout_beside_a_users_own_train_py(workspace, tmp_path):
    subprocess.run(
        [sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, ROOT], check=True
    )
    venv.create(tmp_path / "env", symlinks=os.name != "nt")
    python = tmp_path / "env" / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    install = ["--python", python, "install", "--no-deps", "--no-index", *tmp_path.glob("*.whl")]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True)
    # Borrow the dependencies. A path added this way does not bring the checkout with it.
    (packages,) = tmp_path.glob("env/[Ll]ib/**/site-packages")
    (packages / "borrowed.pth").write_text("\n".join(site.getsitepackages()))
    for name in ("train", "infer", "i18n", "uvr5"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('the user file was imported')")
    (tmp_path / "use.py").write_text(
        "import sys, time, rvc, rvc.ui.page\n"
        "from rvc.core.workspace import Workspace\n"
        "from rvc.jobs.runner import JobRunner\n"
        "from rvc.workflows.convert.file import ConvertFile\n"
        "assert rvc.__file__.startswith(sys.prefix)\n"
        "with JobRunner(Workspace.locate()) as jobs:\n"
        "    rvc.ui.page.build_page(jobs)\n"
        "    assert 'torch' not in sys.modules, 'the app imported torch'\n"
        "    job = jobs.submit(ConvertFile(voice='demo', source=sys.argv[1], output=sys.argv[2]))\n"
        "    while job.status().active: time.sleep(0.1)\n"
        "    assert job.status().state == 'done', job.log_tail()\n"
    )
    clean = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}

    source = write_wav(tmp_path / "in.wav", speech(seconds=1))
    save_settings("demo", {"pitch_method": "pm"}, workspace)

    subprocess.run(
        [python, "use.py", source, tmp_path / "out.wav"], cwd=tmp_path, env=clean, check=True
    )

    assert soundfile.info(tmp_path / "out.wav").duration == 1
    listed = subprocess.check_output(
        [python.with_name("rvc"), "voice", "list"], cwd=tmp_path, env=clean
    )
    assert b"demo-male" in listed
