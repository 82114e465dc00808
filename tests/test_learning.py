import csv
import random

import numpy as np
import pytest

from inkgrade.cli import main
from inkgrade.errors import UsageError
from inkgrade.marking.key import Key, Question
from inkgrade.marking.learning import Learner, regression
from inkgrade.marking.learning.likeness import Likeness, trigrams
from inkgrade.marking.results import Answer, Mark
from inkgrade.marking.scorer import Scored

KEY = Key(
    [
        Question("1", ("B",), 1, "choice"),
        Question("2", ("Plants make food from sunlight",), 2),
        Question("3", ("Water boils when it is heated",), 2),
        Question("4", (), 4, "manual"),
    ]
)
WORDS = [
    "leaf",
    "green",
    "root",
    "stem",
    "soil",
    "grows",
    "daily",
    "slowly",
    "small",
    "tall",
    "every",
    "some",
]


def add(learner, script, question, text, suggested=1.0, mark=None, **answer):
    most, status = KEY.find(question).marks, "review" if mark is None else "auto"
    scored = Mark(question, mark, suggested if mark is None else mark, most, status, 0.5, text, "the key")
    learner.add(script, {question: Answer(text, **answer)}, [Scored(scored)])


def two_kinds(count=30, **settings):
    """Even scripts give a right answer that the key lacks, and odd ones a wrong one. The scorer is torn."""
    learner, rng = Learner(KEY, **settings), random.Random(0)
    for number in range(count):
        core = "they drink rain water from clouds" if number % 2 else "chlorophyll performs photosynthesis"
        add(learner, f"s{number}", "2", f"{core} {' '.join(rng.sample(WORDS, 3))}")
    return learner


def teach_both_kinds(learner, count=20):
    for number in range(count):
        learner.teach(f"s{number}", "2", 0 if number % 2 else 2)
    return learner


def test_a_right_answer_that_the_key_lacks_is_learnt():
    learner = two_kinds()
    assert len(learner.queue()) == 30
    teach_both_kinds(learner)
    assert [learner.mark(f"s{n}", "2").mark for n in range(30)] == [2, 0] * 15
    assert [learner.mark(f"s{n}", "2").status for n in range(30)] == ["teacher"] * 20 + ["auto"] * 10


def test_a_few_marks_move_suggestions_and_decide_nothing():
    learner = teach_both_kinds(two_kinds(), 2)
    right, wrong = learner.mark("s2", "2"), learner.mark("s3", "2")
    assert right.suggested > 1.2 > 0.8 > wrong.suggested
    assert right.status == wrong.status == "review"


def test_caution_sends_learnt_marks_to_review():
    assert teach_both_kinds(two_kinds(caution=1e9)).mark("s20", "2").status == "review"


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("chlorophyll never performs photosynthesis leaf green", {}),
        ("chlorophyll performs photosynthesis leaf", {"doubt": "answered twice"}),
        ("chlorophyll performs photosynthesis leaf", {"confidence": 0.2}),
        ("chlorophyll performs photosynthesis leaf", {"placement": 0.4}),
    ],
)
def test_doubtful_answers_are_not_decided_by_likeness(text, answer):
    learner = teach_both_kinds(two_kinds())
    add(learner, "new", "2", text, **answer)
    assert learner.mark("new", "2").status == "review"


def test_strictness_is_learnt_by_question_even_from_scripts_not_seen():
    learner = Learner(KEY)
    for question, given in [("2", 0), ("3", 2)]:
        add(learner, "new", question, "something else")
        for number in range(6):
            learner.teach(f"absent{number}", question, given)
    assert learner.mark("new", "2").suggested < 0.6 < 1.4 < learner.mark("new", "3").suggested
    assert len(learner.absent) == 6


def test_marks_depend_on_no_order_and_no_history():
    rng = random.Random(1)
    rows = [(f"s{n}", q, " ".join(rng.sample(WORDS, 2)), rng.random() * 2) for n in range(40) for q in "23"]
    given = [(script, question, rng.randrange(5) / 2) for script, question, *_ in rows[:50]]
    outcomes = []
    for _ in range(3):
        learner = Learner(KEY)
        add(learner, "gone", "2", "leaf root")
        learner.teach("gone", "2", 2)
        for row in rng.sample(rows, len(rows)):
            add(learner, *row)
        for mark in rng.sample(given, len(given)):
            learner.teach(*mark)
            learner.queue(limit=1)
        learner.teach("s39", "2", 1)
        learner.queue()
        learner.teach("s39", "2", None)
        learner.remove("gone")
        outcomes.append(([learner.marks(f"s{n}") for n in range(40)], learner.queue()))
    assert outcomes[0] == outcomes[1] == outcomes[2]


def test_a_typed_mark_overrules_the_same_automatic_marks():
    learner = Learner(KEY)
    for script, text in [("a", "C"), ("b", "(c)"), ("c", "C"), ("d", "D")]:
        add(learner, script, "1", text, mark=0)
    learner.teach("a", "1", 1)
    assert [learner.mark(script, "1").mark for script in "abcd"] == [1, 1, 1, 0]
    learner.teach("b", "1", 0)
    assert learner.mark("c", "1").status == "review"


def test_one_mark_on_a_scanned_letter_may_only_correct_its_reading():
    learner = Learner(KEY)
    for script in "abc":
        add(learner, script, "1", "C", mark=0, confidence=0.995)
    add(learner, "smudged", "1", "C", suggested=0, confidence=0.5)
    learner.teach("smudged", "1", 1)
    assert learner.mark("c", "1").mark == 0
    learner.teach("smudged", "1", None)
    learner.teach("a", "1", 1)
    assert (learner.mark("c", "1").status, learner.mark("c", "1").suggested) == ("review", 1)
    learner.teach("b", "1", 1)
    assert learner.mark("c", "1").mark == 1
    assert learner.mark("smudged", "1").status == "review"


def test_drawings_and_missing_answers_are_never_identical():
    learner = Learner(KEY)
    for script in "ab":
        add(learner, script, "4", "see diagram", suggested=0)
        add(learner, script, "2", "", suggested=0, doubt="not found")
    learner.teach("a", "4", 3)
    learner.teach("a", "2", 2)
    assert [mark.status for mark in learner.marks("b")] == ["review", "review"]
    assert learner.mark("b", "4").suggested == 3


def test_other_answers_move_a_suggestion_but_never_a_mark():
    key = Key([*(Question(f"c{n}", ("A",), 1, "choice") for n in range(6)), KEY.find("2")])
    seen = {}
    for blind in (False, True):
        learner, rng = Learner(key, blind=blind), random.Random(2)
        for number in range(22):
            text = " ".join(rng.sample(WORDS, 4)) if number < 20 else "the same words"
            good = number % 2
            marks = [Mark(f"c{n}", good, good, 1, "auto", 1, "BA"[good], "") for n in range(6)]
            marks.append(Mark("2", None, 1, 2, "review", 0.5, text, ""))
            learner.add(str(number), {mark.question: Answer(mark.text) for mark in marks}, map(Scored, marks))
            learner.teach(str(number), "2", 2 * good if number < 20 else None)
        seen[blind] = learner.mark("20", "2"), learner.mark("21", "2")
    assert seen[True][0].suggested == seen[True][1].suggested
    assert seen[False][0].suggested < seen[False][1].suggested
    assert {mark.mark for pair in seen.values() for mark in pair} == {None}


def test_the_queue_starts_with_one_of_each_kind():
    learner = two_kinds()
    for number in range(9):
        add(learner, f"same{number}", "2", "by eating insects")
    queue = learner.queue()
    assert {mark.text.split()[0] for _, mark in queue[:3]} == {"by", "they", "chlorophyll"}
    assert [mark.priority for _, mark in queue] == sorted((mark.priority for _, mark in queue), reverse=True)
    assert len(queue) == 39 and learner.queue("2", 5) == queue[:5]


@pytest.mark.parametrize("mark", [-1, 2.5, 0.3, float("nan")])
def test_an_impossible_mark_is_refused(mark):
    with pytest.raises(UsageError, match="multiple of"):
        Learner(KEY).teach("a", "2", mark)


@pytest.mark.parametrize("seed", range(3))
def test_the_fit_is_the_textbook_gaussian_process(seed):
    rng, numbers = random.Random(seed), np.random.default_rng(seed)
    texts = sorted({" ".join(rng.sample(WORDS, rng.randint(1, 6))) for _ in range(25)})
    likeness = Likeness([trigrams(text) for text in texts], numbers.random((len(texts), 8)))
    scored, shares = numbers.random(len(texts)), numbers.random(12)
    terms = regression.trend_terms(scored, np.array(list(map(len, texts))), numbers.random(len(texts)), 0.7)
    fit = regression.Fit(likeness, scored, terms, range(12), shares)
    mean, variance = fit.predict(regression.Trend.shared_by([fit]))

    kernel = terms * (regression._EXAM_TREND + regression._QUESTION_TREND) @ terms.T
    kernel += regression._LIKE_ANSWERS * likeness.among(range(len(texts))) + regression._NOISE * np.eye(
        len(texts)
    )
    pull = np.linalg.solve(kernel[:12, :12], kernel[:12, 12:]).T
    assert mean[12:] == pytest.approx(scored[12:] + pull @ (shares - scored[:12]), abs=1e-3)
    assert variance[12:] == pytest.approx((kernel[12:, 12:] - pull @ kernel[:12, 12:]).diagonal(), abs=1e-3)


def test_marks_beyond_the_landmarks_still_teach(monkeypatch):
    monkeypatch.setattr(regression, "_MOST_LANDMARKS", 6)
    learner = teach_both_kinds(two_kinds(80), 70)
    assert learner.mark("s70", "2").suggested > 1.6 > 0.4 > learner.mark("s71", "2").suggested


def test_score_learns_and_writes_the_queue(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    files = {
        "key.csv": "question,answer,marks\n1,మొక్కలు సూర్యకాంతితో ఆహారం తయారు చేసుకుంటాయి,2\n",
        "typed.csv": "script,question,text\n007,1,కిరణజన్య సంయోగక్రియ\n008,1.0,కిరణజన్య సంయోగక్రియ.\n",
        "marked.csv": "Script;Question;Mark\n7;Q1;1,5\n8;1;\nnobody;1;1\n",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    assert main(["score", "typed.csv", "--key", "key.csv", "--marked", "marked.csv", "--queue", "q.csv"]) == 0
    printed = capsys.readouterr()
    rows = csv.DictReader(printed.out.splitlines())
    assert [(row["mark"], row["status"]) for row in rows] == [("1.5", "teacher"), ("1.5", "auto")]
    assert "nobody" in printed.err
    assert (tmp_path / "q.csv").read_text().startswith("order,script,question")
