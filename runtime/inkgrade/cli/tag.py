"""Print parts of speech as CoNLL-U, from one sentence a line with spaces between tokens."""

from __future__ import annotations

import argparse
from pathlib import Path

from inkgrade.cli.options import add_model_options, progress, say


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="UTF-8 text")
    parser.add_argument(
        "--lang", required=True, help="te (Telugu), id (Indonesian), or one that --models has"
    )
    add_model_options(parser)


def run(args: argparse.Namespace) -> int:
    from inkgrade.tagging import Tagger
    from inkgrade.tagging.formats import format_conllu, read_sentences

    sentences = read_sentences(args.file)
    with Tagger(args.lang, args.models, args.backend) as tagger:
        say(f"Tagging on {tagger.description}")
        for number, sentence in enumerate(progress(tagger.tag(sentences), unit="sentence"), 1):
            print(format_conllu(number, sentence), end="")
    return 0
