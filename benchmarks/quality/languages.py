"""How well voices say other languages than English: character errors against the input."""

import argparse
from itertools import chain
from pathlib import Path

import jiwer

from benchmarks.quality.judges import RATE_HZ, Words
from benchmarks.quality.options import add_settings_option, chosen_settings
from benchmarks.quality.prompts import sentences
from rvc.core.workspace import Workspace
from rvc_infer.voice import load_voice


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--voices", nargs="+", required=True)
    parser.add_argument("--prompts", nargs="+", required=True, metavar="CODE=FOLDER")
    parser.add_argument("--clips", type=int, default=10, help="of each language")
    add_settings_option(parser)
    arguments = parser.parse_args()
    settings, words = chosen_settings(arguments), Words(Workspace.locate().cache / "transcripts")
    folders = dict(each.split("=", 1) for each in arguments.prompts)
    clips = {code: sentences(Path(folder), arguments.clips) for code, folder in folders.items()}
    said = {code: [words.transcribe(clip, code) for clip in clips[code]] for code in clips}

    print(f"| | {' | '.join(clips)} | All |\n" + "|---" * (len(clips) + 2) + "|")
    for voice in map(load_voice, arguments.voices):
        heard = {
            code: [
                words.transcribe(voice.convert((clip, RATE_HZ), settings).samples, code)
                for clip in clips[code]
            ]
            for code in clips
        }
        rates = [jiwer.cer(said[code], heard[code]) for code in clips]
        rates.append(jiwer.cer([*chain(*said.values())], [*chain(*heard.values())]))
        cells = " | ".join(f"{rate:.1%}" for rate in rates)
        print(f"| {voice.info.name} ({voice.info.kind}) | {cells} |", flush=True)


if __name__ == "__main__":
    main()
