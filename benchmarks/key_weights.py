"""Does weighting the key's words by part of speech improve marks? Telugu only: there is no English tagger."""

from __future__ import annotations

import random
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from unittest import mock

import numpy as np
from options import data_parser
from scoring import case_marks

from inkgrade.marking.language.sounds import is_telugu
from inkgrade.marking.results import Answer, Mark
from inkgrade.marking.scorer import Scorer
from inkgrade.marking.written.expected import Expected
from inkgrade.tagging import Tagger
from inkgrade_export.calibration.examples import school_examples

WEIGHTINGS: dict[str, dict[str, float]] = {
    "none": {},
    "nouns and names x2": {"NOUN": 2, "PROPN": 2},
    "names and numbers x2": {"PROPN": 2, "NUM": 2},
    "verbs x2": {"VERB": 2},
    "verbs x0.5": {"VERB": 0.5},
    "modifiers and pronouns x0.5": dict.fromkeys(("ADJ", "ADV", "DET", "PRON", "ADP"), 0.5),
}

Judged = tuple[Mark, float, float]  # with the ends of the fair range, in marks


@contextmanager
def weighted(tagger: Tagger, factors: Mapping[str, float]) -> Iterator[None]:
    """Marking has no such option, so the weights that it works out are multiplied from outside."""
    usual = Expected._weights

    def weights(self: Expected, asks_quantity: bool) -> list[float]:
        sentences = tagger.tag([word.text for word in sentence.words] for sentence in self.sentences)
        tags = [tag for sentence in sentences for tag in sentence.tags]
        return [
            weight * (factors.get(tags[term.place], 1) if term.word.telugu else 1)
            for weight, term in zip(usual(self, asks_quantity), self.terms, strict=True)
        ]

    with mock.patch.object(Expected, "_weights", weights):
        yield


def has_telugu(text: str) -> bool:
    return any(map(is_telugu, text))


def cases(data: Path, models: Path | None) -> list[Judged]:
    marks = case_marks(data, models)
    return [(mark, float(row["low"]), float(row["high"])) for row, mark in marks if has_telugu(row["text"])]


def school(models: Path | None) -> list[Judged]:
    """The calibration was fitted on these without the weighting, which favours `none`."""
    examples = [each for each in school_examples(random.Random(0)) if has_telugu(each.question.answers[0])]
    with closing(Scorer(models, "cpu")) as scorer:
        scored = scorer.score([(each.question, Answer(each.text)) for each in examples])
    return [
        (result.mark, each.low * each.question.marks, each.high * each.question.marks)
        for each, result in zip(examples, scored, strict=True)
    ]


def summary(judged: Sequence[Judged]) -> str:
    error = np.mean([abs(mark.suggested - (low + high) / 2) for mark, low, high in judged])
    fair = [low - 1e-6 <= mark.mark <= high + 1e-6 for mark, low, high in judged if mark.mark is not None]
    return f"off by {error:.3f} marks, {len(fair)} of {len(judged)} decided, {fair.count(False)} unfair"


def main() -> None:
    args = data_parser(__doc__).parse_args()
    with Tagger("te", args.models, "cpu") as tagger:
        for name, factors in WEIGHTINGS.items():
            with weighted(tagger, factors):
                print(f"{name}\n  cases: {summary(cases(args.data, args.models))}")
                print(f"  calibration's questions: {summary(school(args.models))}")


if __name__ == "__main__":
    main()
