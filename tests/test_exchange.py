"""Two stations and a file."""

import json
import random
import zipfile

import pytest
from store_samples import KEY, add_script, dump, standing

from inkgrade.cli import main
from inkgrade.errors import UsageError
from inkgrade.station.exchange import export_exam, import_exam
from inkgrade.station.store import Store, exams, marks, pages, scripts, teacher
from inkgrade.station.store.marker import Marker

EXAM, ANITHA, DAVID, RAVI = 1, 1, 2, 3


@pytest.fixture
def school(marked_store):
    scripts.enrol(marked_store, EXAM, [scripts.Student("7", "రవి")])
    scripts.set_student(marked_store, RAVI, "7")
    teacher.set_marks(marked_store, EXAM, "4", [DAVID], 1)
    teacher.correct(marked_store, EXAM, RAVI, "2", "1947")
    return marked_store


@pytest.fixture
def office(tmp_path):
    with Store(tmp_path / "office") as store:
        yield store


@pytest.fixture
def carry(tmp_path):
    def carry(source, target, blank=False, **options):
        export_exam(source, EXAM, tmp_path / "usb.inkgrade", blank=blank)
        return import_exam(target, tmp_path / "usb.inkgrade", **options)

    return carry


def settled(store):
    with Marker(store, backend="cpu") as marker:
        marker.run_pending()
    return standing(store, EXAM)


def test_an_exam_arrives_whole_and_twice_changes_nothing(school, office, carry):
    assert carry(school, office).added["scripts"] == 3
    assert settled(office) == settled(school)
    assert scripts.get(office, RAVI).student == scripts.Student("7", "రవి")
    for source, target in ((school, office), (office, school)):
        before = dump(target)
        report = carry(source, target)
        assert not report.added and not report.conflicts and dump(target) == before


@pytest.mark.parametrize("sent_out_first", [False, True])
def test_finalised_results_stand_without_being_read_again(school, office, carry, sent_out_first):
    if sent_out_first:
        assert not carry(school, office, blank=True).added["scripts"]
    while waiting := [place for place, mark in settled(school).items() if mark.status == "review"]:
        for name, question in waiting:
            teacher.set_marks(school, EXAM, question, [scripts.named(school, EXAM, name).id], 0.5)
    exams.finalise(school, EXAM)
    carry(school, office)
    shown = [{place: (m.mark, m.status, m.text) for place, m in settled(s).items()} for s in (school, office)]
    assert shown[0] == shown[1] and not office.one("SELECT 1 FROM readings")
    assert marks.get(office, DAVID, "4").outlines == marks.get(school, DAVID, "4").outlines
    assert exams.get(office, EXAM).finalised != sent_out_first
    assert not carry(office, school).added


def test_conflicts_are_shown_and_settled_only_on_request(school, office, tmp_path, carry, capsys):
    carry(school, office)
    teacher.set_marks(office, EXAM, "4", [DAVID], 2)
    teacher.set_marks(school, EXAM, "5", [DAVID], 1.5)
    exams.set_key(school, EXAM, "key.csv", KEY.replace(b"1947", b"1950"))
    file = str(tmp_path / "usb.inkgrade")
    assert main(["exchange", "export", file, "--out", str(school.folder)]) == 0
    command = ["exchange", "import", file, "--out", str(office.folder)]

    def given():
        return [teacher.stored(office, "teacher_marks", DAVID, question)[0] for question in "45"]

    for _ in range(2):
        assert main(command) == 1 and given() == [2, 1.5]
        shown = capsys.readouterr().out
        assert "david, question 4: here 2, in the file 1" in shown and "The key, question 2" in shown
    assert main([*command, "--theirs"]) == 0 and given() == [1, 1.5]
    assert exams.key(office, EXAM).find("2").answers == ("1950",)


def test_the_same_file_does_not_bring_back_what_was_removed(school, office, carry):
    carry(school, office)
    scripts.remove(office, ANITHA)
    before = dump(office)
    assert not carry(school, office).added and dump(office) == before


def test_marks_never_reach_other_pages_or_a_namesake(school, office, carry):
    carry(school, office, blank=True)
    namesake = add_script(office, EXAM, "anitha")
    office.run("UPDATE scripts SET name = 'david'")
    subjects = [each.subject for each in carry(school, office).conflicts]
    assert subjects == ["Script anitha", "The name david"]
    assert teacher.stored(office, "teacher_marks", namesake, "4") is None
    pages.place(school, pages.of_script(school, ANITHA)[0].id, DAVID)
    teacher.set_marks(school, EXAM, "5", [DAVID], 2)
    assert "Script david (2)" in [each.subject for each in carry(school, office).conflicts]
    assert not office.one("SELECT 1 FROM teacher_marks WHERE question = '5'")


def rewritten(path, change, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    members["exam.json"] = json.loads(members["exam.json"])
    change(members)
    with zipfile.ZipFile(spoilt := path.with_name("spoilt"), "w", compression) as archive:
        for name, content in members.items():
            archive.writestr(name, content if isinstance(content, bytes) else json.dumps(content))
    return spoilt


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda files: files.update({"../escape": b"x"}), "escape"),
        (lambda files: files.update({max(files): files[sorted(files)[-2]]}), "hash"),
        (lambda files: files.pop(max(files)), "no item"),
        (lambda files: files.update({"key": b"nonsense"}), "question"),
        (lambda files: files.update({"exam.json": b"[" * 100_000}), "damaged"),
        (lambda files: files["exam.json"].update(format=2), "Upgrade"),
        (lambda files: files["exam.json"]["scripts"][2]["pages"][0].update(number=2), "lacks"),
        (lambda files: files["exam.json"]["scripts"][0]["results"][0].update(mark=99), "impossible"),
        (None, "compressed"),
    ],
)
def test_a_hostile_file_is_refused_and_leaves_nothing(school, office, tmp_path, change, cause):
    export_exam(school, EXAM, path := tmp_path / "usb")
    before = dump(office)
    with pytest.raises(UsageError, match=cause):
        import_exam(office, rewritten(path, change) if change else rewritten(path, len, zipfile.ZIP_DEFLATED))
    assert dump(office) == before


def test_random_damage_is_refused_or_harmless(school, office, tmp_path):
    export_exam(school, EXAM, path := tmp_path / "usb")
    good, chance, refused = path.read_bytes(), random.Random(0), 0

    def scramble(files):
        node = files["exam.json"]
        while True:
            at = chance.choice(list(node) if isinstance(node, dict) else range(len(node)))
            if not isinstance(node[at], dict | list) or not node[at] or chance.random() < 0.1:
                node[at] = chance.choice(
                    [None, -1, 2**70, float("nan"), "", "\ud800", "\0", [], {}, [[]], True]
                )
                return
            node = node[at]

    for turn in range(150):
        at = chance.choice([chance.randrange(len(good)), len(good) - chance.randrange(1, 600)])
        (spoilt := tmp_path / "bytes").write_bytes(good[:at] + (b"\xff" + good[at + 1 :]) * (turn % 4 == 0))
        before = dump(office)
        try:
            exam = import_exam(office, rewritten(path, scramble) if turn % 2 else spoilt).exam
        except UsageError:
            refused += 1
            assert dump(office) == before
        else:
            assert len(list(marks.results(office, exam))) <= 3
            exams.delete(office, exam)
    assert refused > 75
