"""Keys as teachers type them, and the choices and numbers that they mark."""

import random
from fractions import Fraction

import openpyxl
import pytest

from inkgrade import Grader
from inkgrade.errors import UsageError
from inkgrade.marking.key import Key
from inkgrade.marking.quantities import as_number, expected_quantity, quantities
from inkgrade.marking.results import Answer
from inkgrade.tables import format_table, read_table

HEADER = "question,answer,marks"


@pytest.fixture
def key_of(tmp_path):
    def read(text):
        (tmp_path / "key.csv").write_text(text, "utf-8")
        return Key.read(tmp_path / "key.csv")

    return read


@pytest.mark.parametrize(
    "text",
    [
        f"{HEADER}\n1,B,1\n2,2.5,1.5",
        '\ufeffClass 7, science\n\nQ. No., Answer ,MARKS\nQ1,B,1\n,,\n2.,"2,5",1½\nTotal,,2.5',
        "sep=;\nquestion;answer;marks\n1.0;B;1,0\n2.0;2,5;1,5",
        "ప్రశ్న\tజవాబు\tమార్కులు\n౧\tB\t1 mark\nప్రశ్న\tజవాబు\tమార్కులు\n౨\t౨.౫\t1.5",
    ],
)
def test_tables_as_people_save_them(key_of, text):
    key = key_of(text)
    assert [(q.type, q.marks) for q in key.questions] == [("choice", 1), ("number", 1.5)]
    assert as_number(key.find("2").answers[0]) == 2.5


def test_a_workbook_with_a_cover_sheet_and_number_formats(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Unit test 2"])
    sheet = book.create_sheet()
    for row in (["script", "question"], [7, 12.1], [8.0, 1.0]):
        sheet.append(row)
    sheet["A2"].number_format, sheet["B2"].number_format = "000", "0.00"
    book.save(tmp_path / "marks.xlsx")
    rows = read_table(tmp_path / "marks.xlsx", ("script", "question"))
    assert [(row["script"], row["question"]) for row in rows] == [("007", "12.10"), ("8", "1")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"{HEADER}\n1,sun,1\n1,star,2", "row 3.*1 marks"),
        (f"{HEADER},prompt\n1,sun,1,Why?\n1,star,1,How?", "row 3.*another prompt"),
        (f"{HEADER},type\n1,5,1,number\n1,5,1,text", "row 3.*type"),
        (f"{HEADER}\n12.1,a cat,1\n12.9,a dog,1\n12.1,an eel,1", "row 4.*12.10"),
        (f"{HEADER}\n1,????? ???,1", "row 2.*lost"),
        (f"{HEADER}\n1,{'తెలుగు'.encode().decode('latin-1')},1", "row 2.*encoding"),
        ("question;answer;marks\n1;1,250;1", "1250 or 1.250"),
        (f"{HEADER}\n1,any three of: sun; moon,3", "asks for 3"),
        (f"{HEADER}\n1,sun [1]; moon [1],3", "add up to 2"),
        (f"{HEADER}\nSection A (best 2)\n1,sun,1", "counts 2"),
        (f"{HEADER},tolerance\n1,5,1,some", "tolerance"),
    ],
)
def test_an_ambiguous_key_is_refused_with_its_cause(key_of, text, cause):
    with pytest.raises(UsageError, match=cause):
        key_of(text)


@pytest.mark.parametrize(
    ("kind", "answers"),
    [
        ("choice", ["b", "(C)", "ఆ", "B) Paris", "A and C", "True", "ఒప్పు"]),
        ("number", ["1947", "3/4", "౧౨", "60 రూపాయలు", "9.8 ± 0.1 m/s²", "₹1,20,000", "25%"]),
        (
            "text",
            ["C. V. Raman", "4 chambers", "1939 to 1945", "a) salt b) water", "H2O", "15 August 1947", "5 A"],
        ),
    ],
)
def test_types_are_inferred_only_where_safe(key_of, kind, answers):
    key = key_of(
        format_table(HEADER.split(","), [[str(at), each, "1"] for at, each in enumerate(answers, 1)])
    )
    assert [question.type for question in key.questions] == [kind] * len(answers)


@pytest.mark.parametrize(
    ("answer", "points"),
    [
        ("light [1½]; water | moisture [½]", [(("light",), 1.5), (("water", "moisture"), 0.5)]),
        ("light (1), water (1 mark)", []),
        ("light (1); water (1)", [(("light",), 1), (("water",), 1)]),
        ("Any two of coal, oil or gas", [(("coal",), 1), (("oil",), 1), (("gas",), 1)]),
        ("బొగ్గు; నూనె; వాయువు (ఏవైనా రెండు)", [(("బొగ్గు",), 1), (("నూనె",), 1), (("వాయువు",), 1)]),
        ("Any two points, however far, lie on a line", []),
        ("a[1] = b[2]", []),
    ],
)
def test_points(key_of, answer, points):
    (question,) = key_of(f'{HEADER}\n1,"{answer}",2').questions
    assert [(point.wordings, point.marks) for point in question.points] == points


@pytest.mark.parametrize(
    "text",
    [
        f"{HEADER}\nSection A\n1,B,1\nSection B: answer any two\n1,5,2\n2,6,2\n3,7,2",
        f"section,{HEADER}\nA,1,B,1\nB (best 2),1,5,2\n,2,6,2\nB,3,7,2",
    ],
)
def test_sections_restart_and_count_their_best(key_of, text):
    written = {"A-1": "B", "B-1": "5", "B-2": "6", "B-3": "7"}
    script = Grader(key_of(text)).mark("asha", {name: Answer(each) for name, each in written.items()})
    assert [mark.mark for mark in script.marks] == [1, 2, 2, 2]
    assert (script.total, script.out_of) == (5, 5)
    assert "not counted" in script.marks[3].reason


@pytest.mark.parametrize(
    ("answer", "right", "wrong", "unsure"),
    [
        (
            "B",
            ["(b)", "Ans: B", "option B", "→ B", "బి", "B. Paris"],
            ["D", "A, C", "c) Rome"],
            ["B, C", "not B", "B or C"],
        ),
        ("B) Paris", ["B", "paris"], ["A"], ["A) Paris", "Rome"]),
        ("A and C", ["C, A"], ["B"], ["A", "A or C", "A, B, C"]),
        ("A or C", ["C"], ["B"], ["A, C", "A cat"]),
        ("True", ["T", "ఒప్పు"], ["false", "F"], ["not true"]),
        ("ఆ", ["ఆ)"], ["ఇ"], ["B"]),
        (
            "1947",
            ["౧౯౪౭", "In 1947.", "1947లో", "1,947"],
            ["1948", "-1947"],
            ["1947 or 1948", "not 1947", "1947 BC"],
        ),
        ("3/4", ["0.75", "¾", "6/8", "1/2 + 1/4 = 3/4", "x = .75"], ["4/3"], ["0.76", "75%"]),
        ("1 1/2", ["1.5", "1½", "3/2"], ["11/2"], ["1.5 lakh"]),
        ("2.5 km", ["2500 m", "2.5కి.మీ."], ["3 km"], ["2.5", "2.5 m", "2.5 kg", "2500"]),
        ("9.8 m/s² ± 0.1", ["9.9 m/s2", "9.7 m/s^2"], ["10 m/s²"], ["9.8 m/s"]),
        ("200 ± 5%", ["190", "2.1 x 10^2"], ["189"], ["less than 200"]),
        (
            "60 రూపాయలు",
            ["Rs. 60", "₹60", "60/-", "12 x 5 = 60 రూపాయలు"],
            ["50 రూపాయలు"],
            ["60 పైసలు", "60 రూపాయలు కాదు"],
        ),
    ],
)
def test_choices_and_numbers(key_of, answer, right, wrong, unsure):
    grader = Grader(key_of(f"{HEADER}\n1,{answer},1"))
    marks = {text: grader.mark("asha", {"1": Answer(text)}).marks[0].mark for text in right + wrong + unsure}
    assert marks == dict.fromkeys(right, 1) | dict.fromkeys(wrong, 0) | dict.fromkeys(unsure)


def test_numbers_read_back_and_nothing_breaks_the_parser():
    rng = random.Random(0)
    for _ in range(500):
        whole, over, under = rng.randrange(10**7), rng.randrange(1, 99), rng.randrange(1, 99)
        assert as_number(f"{whole:,}") == whole
        assert as_number(f"-{whole} {over}/{under}") == -whole - Fraction(over, under)
        noise = "".join(rng.choices([*"0123456789.,/-+ e^%±½²౩m", " to ", "x10"], k=rng.randrange(12)))
        assert len(quantities(noise)) <= len(noise)
        assert (expected := expected_quantity(noise)) is None or expected.tolerance >= 0
