"""Finding answers on made-up layouts. A line is its text, or (text, left, row)."""

import itertools
import random
import re
from dataclasses import replace

import cv2
import numpy as np
import pytest

from inkgrade import Reader
from inkgrade.marking.assigning import assign
from inkgrade.marking.chain import Weights, _forward_backward
from inkgrade.marking.key import Key, Question
from inkgrade.marking.sections import Section
from inkgrade.reading.results import Line, PageReading, Word

LONG = {
    "1": "Plants prepare their food from sunlight by photosynthesis",
    "2": "Water evaporates, condenses into clouds and falls as rain",
    "3": "Friction opposes motion between surfaces that touch",
    "4": "The heart pumps blood through arteries and veins",
}
ESSAYS = Key(Question(name, (answer,), 2) for name, answer in LONG.items())
CHOICES = Key(Question(str(number), ("B",), 1, "choice") for number in range(1, 7))
WORDS = Key(Question(str(at), (word,), 1) for at, word in enumerate(["గోదావరి", "హైదరాబాదు", "నన్నయ", "తెలుగు"], 1))


def line(text, left, row):
    top = 150 + round(60 * row)
    words = tuple(
        Word(word[0].strip("█"), 0.97, left + 14 * word.start(), left + 14 * word.end(), word[0] == "█")
        for word in re.finditer(r"\S+", text)
    )
    right = words[-1].right
    polygon = ((left, top), (right, top), (right, top + 40), (left, top + 40))
    return Line(" ".join(word.text for word in words if word.text), 0.97, polygon, words)


def page(*lines):
    placed = [(each, 50, row) if isinstance(each, str) else each for row, each in enumerate(lines)]
    return PageReading("scan", 1, 1000, 1400, tuple(line(*each) for each in placed))


def texts(key, *pages):
    return {name: answer.text for name, answer in assign(pages, key).items() if answer.text}


@pytest.mark.parametrize(
    "style", ["{}. ", "{}) ", "({}) ", "Q{} ", "Q.No. {}: ", "{}.", "{} ", "{}/. ", "0{}. ", "{}. → "]
)
def test_numbers_in_any_style_and_order(style):
    written = {"3": "కృష్ణ", "1": "గోదావరి", "4": "కన్నడ", "2": "హైదరాబాదు"}
    assert texts(WORDS, page(*(style.format(name) + word for name, word in written.items()))) == written


def test_telugu_and_circled_numerals():
    assert texts(WORDS, page("౨. ఒకటి", "① రెండు", "౩) మూడు")) == {"2": "ఒకటి", "1": "రెండు", "3": "మూడు"}


def test_a_right_word_under_another_number_stays_there():
    written = {"1": "హైదరాబాదు", "2": "గోదావరి", "3": "తెలుగు", "4": "నన్నయ"}
    answers = assign([page(*(f"{name}. {word}" for name, word in written.items()))], WORDS)
    assert {name: answer.text for name, answer in answers.items()} == written
    assert min(answer.placement for answer in answers.values()) > 0.97


@pytest.mark.parametrize(
    "lines",
    [
        ["1. A 4. D", "2. B 5. A", "3. C 6. B"],
        ["1.A 2.B 3.C", "4-D 5-A 6-B"],
        [("1", 50, 0), ("A", 200, 0), "2 B", "3C", "4) D", "5. A", "6. B"],
        ["1. A", "2. B", "8. C", "4. D", "5. A", "6. B"],
        ["1. A", "2. B", "2. C", "4. D", "5. A", "6. B"],
        ["Name: Latha", "1. █ A", "2. B", "3. C", "4. D", "5. A", "6. B", ("2", 500, 20)],
    ],
)
def test_columns_of_choices_and_misread_numbers(lines):
    assert texts(CHOICES, page(*lines)) == dict(zip("123456", "ABCDAB", strict=True))


def test_numbers_glued_to_their_labels_in_columns_and_mid_line():
    sums = Key(Question(str(number), ("7",), 1, "number") for number in range(1, 5))
    expected = {"1": "12", "2": "1947", "3": "3.14", "4": "8"}
    assert texts(sums, page("1. 12", "2.1947", "3.3.14", "4.8")) == expected
    assert texts(sums, page("1. 12 3. 3.14", "2. 1947 4. 8")) == expected
    assert texts(ESSAYS, page("1. Leaves do it all. 2) It rains"))["2"] == "It rains"


def test_a_sideways_page_gives_the_same_answers_with_regions_in_its_own_pixels():
    straight = page("2. Stages of it", ("1. heating", 120, 1), ("Leaves do it", 150, 2), ("1", 40, 2))
    sideways = replace(straight, width=1400, height=1000, turn=90.0)
    lines = tuple(replace(each, polygon=sideways.from_upright(each.polygon)) for each in straight.lines)
    sideways = replace(sideways, lines=lines)
    assert texts(ESSAYS, sideways) == {"2": "Stages of it 1. heating", "1": "Leaves do it"}
    assert assign([sideways], ESSAYS)["2"].regions[0].polygon == lines[0].polygon


def test_a_letter_that_two_questions_could_own_is_not_placed_surely():
    answers = assign([page("1. A", "2. B", "C", "5. A", "6. B")], CHOICES)
    assert all(answers[name].doubt or answers[name].placement < 0.97 for name in "34")


def test_lists_and_page_numbers_stay_out_of_the_numbering():
    first = page("2. Stages of it", ("1. heating", 120, 1), ("2. cooling", 120, 2), ("1/2", 480, 20))
    second = page(("3. falling", 120, 0), "1. Leaves do it", "3. It slows things", "4. It beats")
    assert texts(ESSAYS, first, second) == {
        "2": "Stages of it 1. heating 2. cooling 3. falling",
        "1": "Leaves do it",
        "3": "It slows things",
        "4": "It beats",
    }
    assert [region.page for region in assign([first, second], ESSAYS)["2"].regions] == [0, 0, 0, 1]


def test_numbers_in_the_margin_and_halfway_down_a_box():
    box = [("first line here", 150, 0), ("second line here", 150, 1), ("third line here", 150, 2)]
    lower = [(text.upper(), left, row + 5) for text, left, row in box]
    found = texts(ESSAYS, page(("3", 40, 1), ("1", 40, 6), *box, *lower))
    assert found == {"3": " ".join(each[0] for each in box), "1": " ".join(each[0] for each in lower)}


def test_an_unnumbered_answer_is_found_by_its_words():
    answers = assign([page(f"1. {LONG['1']}", f"2. {LONG['2']}", LONG["4"])], ESSAYS)
    assert (answers["2"].text, answers["4"].text) == (LONG["2"], LONG["4"])


def test_a_script_with_no_numbers_is_never_placed_surely():
    answers = assign([page(*(LONG[name] for name in "2143"))], ESSAYS)
    assert {name: answer.text for name, answer in answers.items()} == LONG
    assert max(answer.placement for answer in answers.values()) <= 0.9


def test_sub_questions():
    key = Key(
        Question(name, ("some answer",), 1) for name in ("1(a)", "1(b)", "2", "3(a)", "3(b)", "4.1", "4.10")
    )
    lines = ("3.", "a) ant", "b) bee", "1 (a) cat", "(b) dog", "2. eel", "4.10 fox", "4.1) gnu")
    expected = {
        "3(a)": "ant",
        "3(b)": "bee",
        "1(a)": "cat",
        "1(b)": "dog",
        "2": "eel",
        "4.10": "fox",
        "4.1": "gnu",
    }
    assert texts(key, page(*lines)) == expected


def test_sections_that_restart_their_numbers():
    key = Key(
        Question(f"{part}-{n}", ("some answer",), 1, section=Section(part)) for part in "AB" for n in "12"
    )
    expected = {"A-1": "ant", "A-2": "bee", "B-1": "cat", "B-2": "dog"}
    assert texts(key, page("Section B", "1. cat", "2. dog", "Section - A", "2. bee", "1. ant")) == expected
    assert texts(key, page("1. ant", "2. bee", "1. cat", "2. dog")) == expected


def test_an_answer_given_twice_is_doubted_unless_one_is_struck_or_continues():
    start = ("1. Leaves do it", "2. It rains a lot", "3. It slows things", "4. It beats")
    twice = assign([page(*start, "2. Rivers dry up in summer")], ESSAYS)["2"]
    assert twice.text == "It rains a lot Rivers dry up in summer" and "more than once" in twice.doubt
    continued = assign([page(*start, "2. contd. in summer")], ESSAYS)["2"]
    assert (continued.text, continued.doubt) == ("It rains a lot in summer", "")
    struck = assign([page("2. █ █ █", *start)], ESSAYS)["2"]
    assert (struck.text, struck.doubt) == ("It rains a lot", "")


def test_a_missing_answer_is_blank_only_when_all_writing_is_accounted_for():
    lines = ("1. గోదావరి", "2. వరంగల్", "4. తెలుగు")
    assert not assign([page("Name: Latha", *lines)], WORDS)["3"].doubt
    assert not assign([page(*lines[:2], "3.", lines[2])], WORDS)["3"].doubt
    assert assign([page(*lines)], WORDS, incomplete=True)["3"].doubt
    for others in (("పోతన", *lines), (*lines, "పోతన"), (*lines, "17. పోతన"), (*lines, "3. █"), lines[:1], ()):
        third = assign([page(*others)], WORDS)["3"]
        assert third.doubt or third.text


def test_pages_that_count_more_than_were_scanned():
    pages = [page("1. గోదావరి", ("1 of 3", 480, 20)), page("2. వరంగల్", "4. తెలుగు", ("3 of 3", 480, 20))]
    assert "incomplete" in assign(pages, WORDS)["3"].doubt


def test_a_glued_number_is_cut_off_with_its_probabilities(tmp_path):
    sheet = np.full((700, 900), 250, np.uint8)
    for row, text in enumerate(["1.A", "2)C", "3.D", "4)A", "5.C", "6)D"], 1):
        cv2.putText(sheet, text, (80, 95 * row), cv2.FONT_HERSHEY_SIMPLEX, 1.4, 20, 2, cv2.LINE_AA)
    cv2.imwrite(str(tmp_path / "sheet.png"), sheet)
    answers = assign(list(Reader().read(tmp_path / "sheet.png")), CHOICES)
    assert (
        sum(answer.text.upper() == letter for answer, letter in zip(answers.values(), "ACDACD", strict=True))
        >= 4
    )
    assert all(word.evidence for answer in answers.values() for word in answer.words)


def test_any_writing_gives_every_question_a_sane_answer():
    rng = random.Random(0)
    scraps = [
        "1.",
        "2)",
        "3",
        "(a)",
        "B",
        "█",
        "rain",
        "4.1",
        "Q2",
        "Section",
        "A",
        "తెలుగు",
        "²",
        "1.B",
        "-",
        "౩",
    ]
    for key in (ESSAYS, CHOICES, Key([Question("1(a)", ("x",), 1)]), Key([Question("1", (), 1, "manual")])):
        for _ in range(40):
            lines = [
                (" ".join(rng.choices(scraps, k=rng.randint(1, 5))), rng.randrange(600), rng.randrange(20))
                for _ in range(rng.randrange(12))
            ]
            answers = assign([page(*lines[:6]), page(*lines[6:])], key)
            assert list(answers) == [question.name for question in key.questions]
            assert all(0 <= each.placement <= 1 and 0 <= each.confidence <= 1 for each in answers.values())


def test_the_chain_agrees_with_a_sum_over_all_paths():
    rng = np.random.default_rng(0)
    weights = Weights(*rng.random((5, 3, 2)), *rng.random((2, 2, 2)))
    expected = np.zeros((3, 2))
    moves = [("begin", 0), ("begin", 1), ("stay", None), ("open", None), ("extend", None)]
    for path in itertools.product(moves, repeat=3):
        state, listed, weight, states = 1, False, 1.0, []
        for at, (move, to) in enumerate(path):
            if move == "begin":
                whole = weights.follows[state, to] * weights.begins[at, to]
                weight *= whole + weights.follows_part[state, to] * weights.begins_part[at, to]
                state, listed = to, False
            else:
                table = {
                    "stay": weights.continues,
                    "open": weights.opens_list,
                    "extend": weights.extends_list * listed,
                }
                weight, listed = weight * table[move][at, state], listed or move == "open"
            states.append(state)
        expected[range(3), states] += weight
    found, _ = _forward_backward(weights, np.ones((3, 2)))
    assert np.allclose(found, expected / expected.sum(axis=1, keepdims=True))
