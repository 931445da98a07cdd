# The slow fault tests, which do not fit into the run for each push.
name: Drills

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions:
  contents: read

env:
  UV_TORCH_BACKEND: cpu

jobs:
  drills:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: sudo apt-get update && sudo apt-get install --yes ffmpeg
      - run: scripts/test -m drill
