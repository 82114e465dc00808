import threading
from functools import partial

import pytest
from PIL import Image

from inkgrade.bundle import DEFAULT_BUNDLE
from inkgrade.errors import ScanError
from inkgrade.reading import Reader, workers
from inkgrade.reading.workers import Workers


def test_results_keep_their_order_and_few_jobs_are_taken_ahead():
    taken = []

    def jobs():
        for number in range(100):
            taken.append(number)
            yield partial(int, number)
            yield None

    results = []
    for result in Workers(3).stream(jobs()):
        results.append(result)
        assert len(taken) <= len(results) // 2 + 8
    assert results == [each for number in range(100) for each in (number, None)]


def test_one_job_spreads_over_all_the_threads():
    pool, together = Workers(3), threading.Barrier(3, timeout=60)
    (places,) = pool.stream([partial(pool.share, lambda _: together.wait(), range(3))])
    assert sorted(places) == [0, 1, 2]


def test_busy_threads_do_their_own_shares():
    pool = Workers(2)
    jobs = [partial(pool.share, str, range(count)) for count in range(30)]
    assert list(pool.stream(jobs)) == [list(map(str, range(count))) for count in range(30)]


def test_an_error_reaches_the_caller():
    pool = Workers(2)
    with pytest.raises(ValueError, match="literal"):
        list(pool.stream([partial(pool.share, int, ["1", "x", "3"])]))


def test_readings_do_not_depend_on_the_cores(monkeypatch, tmp_path):
    whole, cut = tmp_path / "whole.jpg", tmp_path / "cut.jpg"
    Image.open(DEFAULT_BUNDLE.with_name("samples") / "ravi.png").convert("L").save(whole)
    cut.write_bytes(whole.read_bytes()[:5000])
    readings = []
    for cores in (1, 4):
        monkeypatch.setattr(workers, "usable_cores", partial(int, cores))
        with Reader(backend="cpu") as reader:
            refusal, page = reader.read_all([cut, whole])
        assert isinstance(refusal, ScanError)
        assert "cut.jpg" in str(refusal)
        readings.append(page)
    assert readings[0].text
    assert readings[0] == readings[1]


def test_a_slow_caller_leaves_the_threads_a_queue():
    begun, taken = threading.Event(), []

    def jobs():
        for number in range(30):
            taken.append(number)
            if number == 5:
                begun.set()
            yield lambda: begun.wait(60)

    pool = Workers(1)
    for done, _ in enumerate(pool.stream(jobs()), 1):
        pool._pool.submit(int).result()  # All that was taken is now finished.
        assert len(taken) >= min(done + 5, 30)


def test_no_item_outlives_a_failure():
    pool, released, done = Workers(2), threading.Event(), []
    busy = [pool._pool.submit(released.wait, 60) for _ in range(2)]
    with pytest.raises(ZeroDivisionError):
        pool.share(lambda item: done.append(1 / item), [3, 2, 1, 0])
    released.set()
    pool._pool.shutdown()
    assert all(each.result() for each in busy) and not done
