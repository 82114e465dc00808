"""The questions here are in none of the sets that the scorer is fitted on."""

import csv
from contextlib import closing
from dataclasses import replace

import pytest

from inkgrade.bundle import Bundle
from inkgrade.cli import main
from inkgrade.errors import UsageError
from inkgrade.marking.key import Question
from inkgrade.marking.points import read_points
from inkgrade.marking.relatedness import Rarity
from inkgrade.marking.results import Answer
from inkgrade.marking.scorer import Scorer
from inkgrade_export.exporting.writing import Draft, write_bundle

LEGS = Question("1", ("సాలీడుకు ఎనిమిది కాళ్ళు ఉంటాయి.",), 1, prompt="సాలీడుకు ఎన్ని కాళ్ళు ఉంటాయి?")
PHONE = Question(
    "2", ("Graham Bell invented the telephone in 1876.",), 2, prompt="Who invented the telephone, and when?"
)
WIND = Question(
    "3", ("Wind blows from high pressure to low pressure.",), 1, prompt="Which way does wind blow?"
)
SOIL = Question("4", ("Earthworms loosen the soil so that air and water can reach the roots of plants.",), 2)


def listed(answer, marks):
    points = read_points(answer, marks)
    return Question("5", ("; ".join(point.wordings[0] for point in points),), marks, points=points)


@pytest.fixture(scope="module")
def scorer():
    with closing(Scorer(backend="cpu")) as opened:
        yield opened


def mark(scorer, question, text, **details):
    return scorer.score([(question, Answer(text, **details))])[0].mark


@pytest.mark.parametrize(
    ("question", "text", "expected", "why"),
    [
        (LEGS, "8", 1, "found"),
        (LEGS, "సాలిడుకు ఎనిమిది కాల్లు వుంటాయి", 1, "found"),
        (LEGS, "సాలీడుకు ఎన్ని కాళ్ళు ఉంటాయి? ఎనిమిది", 1, "found"),
        (LEGS, "సాలీడుకు ఎనిమిది కాళ్ళు ఉండవు.", 0, "negation"),
        (LEGS, "సాలీడుకు ఆరు కాళ్ళు ఉంటాయి.", 0, "ఆరు"),
        (LEGS, "ఆరు లేదా ఎనిమిది లేదా పది", 0, "guesses"),
        (LEGS, LEGS.prompt, 0, "repeats the question"),
        (replace(LEGS, prompt=""), LEGS.prompt, 0, "repeats the question"),
        (PHONE, "Bell, 1876", 2, "found"),
        (PHONE, "Graham Bell didn't invent the telephone in 1876.", 0, "negation"),
    ],
)
def test_clear_answers_are_decided_with_a_reason(scorer, question, text, expected, why):
    result = mark(scorer, question, text)
    assert (result.mark, result.status) == (expected, "auto")
    assert why in result.reason


@pytest.mark.parametrize(
    ("question", "text", "why"),
    [
        (WIND, "Wind blows from low pressure to high pressure.", "swapped"),
        (Question("7", ("ఎర్ర పువ్వు నీలి కాయ ఇస్తుంది",), 1), "నీలి పువ్వు ఎర్ర కాయ ఇస్తుంది", "changed places"),
        (SOIL, "roots water earthworms plants soil reach air loosen", "heap"),
        (SOIL, "Earthworms tighten the soil so that air and water cannot reach the roots.", "tighten"),
    ],
)
def test_the_keys_words_alone_earn_no_full_marks(scorer, question, text, why):
    result = mark(scorer, question, text)
    assert result.mark != question.marks
    assert result.suggested < 0.6 * question.marks
    assert why in result.reason


def test_a_wrong_year_loses_only_its_point():
    with closing(Scorer(backend="cpu", caution=0)) as scorer:
        result = mark(scorer, PHONE, "Graham Bell invented the telephone in 1867.")
    assert (result.mark, result.reason) == (1, "found: “graham bell”; contradicts: “1876” (has “1867”)")


def test_any_accepted_answer_counts(scorer):
    question = Question("1", ("Sodium chloride", "Common salt"), 1, prompt="What is left when brine dries?")
    assert mark(scorer, question, "It is common salt.").mark == 1


def test_denying_one_accepted_answer_outweighs_resembling_another(scorer):
    accepted = ("సూర్యుడు తూర్పున ఉదయిస్తాడు", "The sun rises in the east")
    question = Question("1", accepted, 2, prompt="Where does the sun rise?")
    denied = mark(scorer, question, "The sun does not rise in the east")
    assert "negation" in denied.reason and denied.suggested < 0.5 and not denied.mark


def test_one_accepted_answer_may_rule_out_another(scorer):
    question = Question("1", ("Mercury", "Venus"), 1, prompt="Name a planet that has no moon.")
    assert mark(scorer, question, "It is Venus.").suggested > 0.8


def test_rare_letters_in_common_count_for_more_than_everyday_ones():
    rarity = Rarity.counted([["it is the sun", "it is the moon", "it is the sea"]])
    rare, everyday = (rarity.relatedness(0, "it is the quartz", each) for each in ("quartz", "it is the"))
    assert rare > 0.6 > 0.1 > everyday
    assert rarity.relatedness(1, "the sea", "The  sea") == 1 and rarity.relatedness(0, "", "") == 0


def test_listed_points_earn_their_own_marks(scorer):
    lenient = Scorer(backend="cpu", caution=0)
    question = listed("friction [2]; wear | abrasion [1]", 3)
    assert [mark(lenient, question, text).mark for text in ("friction", "abrasion", "wear, friction")] == [
        2,
        1,
        3,
    ]
    question = listed("any two of: cotton; wool; silk; jute", 2)
    assert mark(scorer, question, "silk and wool").mark == 2
    assert mark(lenient, question, "silk and silk").mark == 1
    assert "missed" in mark(scorer, question, "silk").reason
    lenient.close()


def test_a_garbled_reading_is_not_given_zero(scorer):
    result = mark(scorer, SOIL, "Eorfhvvrms lcaen tlie sorl aud mke rt wnlr fnr", confidence=0.9)
    assert result.status == "review"
    assert "garbled" in result.reason


def test_confidence_joins_reading_and_placement(scorer):
    clear, unclear, stray = (
        mark(scorer, LEGS, "సాలీడుకు ఆరు కాళ్ళు ఉంటాయి.", **details)
        for details in ({}, {"confidence": 0.7}, {"placement": 0.7})
    )
    assert clear.confidence > max(unclear.confidence, stray.confidence)
    assert (clear.status, unclear.status, stray.status) == ("auto", "review", "review")


def test_caution_moves_answers_of_every_type_to_review():
    answers = [(LEGS, Answer("8")), (Question("9", ("B",), 1, "choice"), Answer("B", placement=0.98))]
    for caution, status in ((0.5, "auto"), (1000, "review")):
        with closing(Scorer(backend="cpu", caution=caution)) as scorer:
            assert [each.mark.status for each in scorer.score(answers)] == [status] * 2
    with pytest.raises(UsageError, match="caution"):
        Scorer(caution=float("nan"))


def test_the_end_of_a_long_answer_is_read(scorer):
    result = mark(scorer, PHONE, "People once sent letters by post. " * 200 + PHONE.answers[0])
    assert result.reason.startswith("found: “graham bell”, “1876”")


def test_a_mark_does_not_depend_on_its_batch(scorer):
    answers = [(PHONE, Answer("Edison made it in 1876")), (LEGS, Answer("పది")), (SOIL, Answer("?"))]
    together = [each.mark.suggested for each in scorer.score(answers)]
    assert together == pytest.approx([scorer.score([each])[0].mark.suggested for each in answers], abs=1e-3)


def test_a_bundle_without_calibration_only_suggests(tmp_path):
    draft = Draft.copy_of(Bundle.open().model("encoder"))
    files = {
        role: file for role, file in draft.files.items() if role not in ("calibration", "lexicon", "rarity")
    }
    write_bundle(tmp_path, {"encoder": replace(draft, files=files)})
    with closing(Scorer(tmp_path, "cpu")) as scorer:
        right, wrong = (mark(scorer, PHONE, text) for text in (PHONE.answers[0], "Cats purr."))
    assert (right.status, wrong.status) == ("review", "review")
    assert right.suggested > 1 > wrong.suggested
    assert "no calibration" in right.reason


def test_the_command_can_mark_by_cosine_alone(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "key.csv").write_text("question,answer,marks\n1,Salt dissolves in water,1\n")
    (tmp_path / "typed.csv").write_text("script,question,text\na,1,Salt does not dissolve in water\n")
    for scorer, expected in (("cosine", "1"), ("points", "0")):
        assert main(["score", "typed.csv", "--key", "key.csv", "--scorer", scorer, "--caution", "0.5"]) == 0
        assert next(csv.DictReader(capsys.readouterr().out.splitlines()))["mark"] == expected
