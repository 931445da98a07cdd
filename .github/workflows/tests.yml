name: Tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

env:
  UV_TORCH_BACKEND: cpu

jobs:
  linux:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: sudo apt-get update && sudo apt-get install --yes ffmpeg pulseaudio libasound2-plugins libportaudio2
      - run: .ci/run

  others:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: windows-latest, python: .venv/Scripts/python }
          - { os: macos-latest, python: .venv/bin/python }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: python scripts/install.py --dev
      - run: ${{ matrix.python }} -m playwright install chromium
      - run: ${{ matrix.python }} -m rvc doctor
      - run: ${{ matrix.python }} -m pytest --numprocesses 2 --dist loadgroup
        env:
          OMP_NUM_THREADS: "1"

  image:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - run: docker compose up --detach --wait cpu
      - run: docker compose exec -T cpu rvc doctor
