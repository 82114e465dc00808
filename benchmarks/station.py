"""Review latency with thousands of scripts stored and a batch being read, and memory as the batch goes by.

All of it is synthetic. The stored scripts carry shuffled wordings of the demo's key, on A4 JPEGs of 300 dpi.
The batch is the top halves of the demo's pages, each copy with a hash of its own, so all are really read.
It drives a real `inkgrade serve` over loopback, and needs Linux for the memory.
"""

from __future__ import annotations

import argparse
import io
import random
import re
import subprocess
import sys
import tempfile
import threading
import time
from dataclasses import replace
from pathlib import Path

import httpx
import numpy as np
from PIL import Image

from inkgrade.cli.demo import SAMPLES
from inkgrade.marking.learning.entry import Entry
from inkgrade.marking.results import Answer, Region
from inkgrade.station.store import Store, answers, exams, pages, scans, scripts
from inkgrade.station.store.marker import Marker
from inkgrade.station.web.accounts import Accounts

PASSWORD = "only a benchmark"
A4, WORDINGS, PAGES_EACH, ACTIONS, PAUSE = (2480, 3508), 400, 5, 200, 0.1
# More than the station keeps decoded, so that nearly every picture is cut from a fresh page.
STORED_SCANS = 60


def add_copy(store: Store, content: bytes, number: int) -> str:
    """Bytes after an image's end give it another hash."""
    path = store.folder / "copy"
    path.write_bytes(content + str(number).encode())
    return scans.add(store, path).hash


def add_script(store: Store, exam: int, name: str, digests: list[str]) -> tuple[int, list[int]]:
    script = scripts.create(store, exam, name).id
    return script, [pages.add(store, exam, digest, 1, name, script=script) for digest in digests]


def fill(store: Store, count: int, models: Path | None) -> int:
    """Stores marked scripts without reading them, and returns the exam."""
    exam, rng = exams.create(store, "Benchmark"), random.Random(0)
    key = exams.set_key(store, exam.id, "key.csv", (SAMPLES / "key.csv").read_bytes())
    sheet, jpeg = Image.new("L", A4, 245), io.BytesIO()
    for row, path in enumerate(sorted(SAMPLES.glob("*.png"))):
        sheet.paste(Image.open(path).convert("L").resize((A4[0], A4[1] // 3)), (0, row * A4[1] // 3))
    sheet.save(jpeg, "JPEG", quality=85)
    digests = [add_copy(store, jpeg.getvalue(), number) for number in range(STORED_SCANS)]
    words = [word for each in key.questions for answer in each.answers for word in answer.split()]
    blank = Answer("", regions=(Region(0, ((200, 500), (2200, 500), (2200, 900), (200, 900))),))
    with Marker(store, models) as marker:
        first, _ = add_script(store, exam.id, "read", digests[:1])
        marker.run_pending()
        pools = []
        for question in key.questions:
            texts = [
                " ".join(
                    rng.choice(question.answers).split()[rng.randrange(2) :]
                    + rng.sample(words, rng.randrange(3))
                )
                for _ in range(WORDINGS)
            ]
            pairs = [(question, replace(blank, text=text, confidence=rng.uniform(0.6, 1))) for text in texts]
            scored = marker.scorer(exam).score(pairs)
            pools.append([(pair[1], Entry.of(*pair, each)) for pair, each in zip(pairs, scored, strict=True)])
        marked_by = store.value("SELECT marked_by FROM scripts WHERE id = ?", first)
        with store.writing():
            for number in range(1, count):
                script, own = add_script(store, exam.id, f"stored-{number}", [digests[number % STORED_SCANS]])
                drawn = [rng.choice(pool) for pool in pools]
                found = {entry.scored.question: answer for answer, entry in drawn}
                answers.save(store, exam.id, script, own, found, [entry for _, entry in drawn])
            store.run("UPDATE scripts SET marked = edition, marked_by = ?", marked_by)
    return exam.id


def add_batch(store: Store, exam: int, count: int) -> None:
    samples = []
    for path in sorted(SAMPLES.glob("*.png")):
        page, file = Image.open(path), io.BytesIO()
        page.crop((0, 0, page.width, page.height // 2)).save(file, "PNG")
        samples.append(file.getvalue())
    with store.writing():
        for start in range(0, count, PAGES_EACH):
            numbers = range(start, min(count, start + PAGES_EACH))
            add_script(store, exam, f"batch-{start}", [add_copy(store, samples[n % 3], n) for n in numbers])


def resident_mib(pid: int) -> float:
    return int(re.findall(r"VmRSS:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1024


def watch_memory(store: Store, exam: int, server: int, samples: list[tuple[int, float, float]]) -> None:
    """Until the batch is read: the pages so far, and the memory of the server and of the marker."""
    while exams.progress(store, exam).pending:
        time.sleep(0.5)
        children = " ".join(each.read_text() for each in Path(f"/proc/{server}/task").glob("*/children"))
        read = store.value("SELECT count(*) - 1 FROM readings")
        samples.append((read, resident_mib(server), sum(resident_mib(int(pid)) for pid in children.split())))


def review(url: str, exam: int, reading: threading.Thread) -> dict[str, list[float]]:
    """Only while the batch is being read. An action lasts until the next answer's page has arrived."""
    times: dict[str, list[float]] = {name: [] for name in ("mark", "undo", "skip", "picture")}
    rng, base = random.Random(1), f"/exams/{exam}/review"
    with httpx.Client(base_url=url, follow_redirects=True, timeout=60, trust_env=False) as client:
        token = client.post("/api/token", json={"password": PASSWORD}).json()["token"]
        client.headers["Authorization"] = f"Bearer {token}"
        page = client.get(base, params={"question": "4"}).text
        while not re.search(r"^inkgrade_pages_read (?!1\.0$)", client.get("/metrics").text, re.MULTILINE):
            time.sleep(PAUSE)
        for _ in range(ACTIONS):
            if not reading.is_alive() or 'name="script"' not in page:
                break
            form = dict(re.findall(r'name="(script|question)" value="(.*?)"', page))
            (action,), began = rng.choices(["mark", "undo", "skip"], [8, 1, 1]), time.perf_counter()
            if action == "skip":
                response = client.get(base, params={"question": form["question"], "skip": 1})
            else:
                also = re.findall(r'name="also" value="(\d+)" form="give" checked', page)
                response = client.post(
                    f"{base}/{action}", data={**form, "mark": rng.randrange(2), "also": also}
                )
            page = response.raise_for_status().text
            times[action].append(time.perf_counter() - began)
            for source in re.findall(r'src="([^"]*writing.jpg[^"&]*)', page)[:1]:
                began = time.perf_counter()
                client.get(source).raise_for_status()
                times["picture"].append(time.perf_counter() - began)
            time.sleep(PAUSE)
    return times


def report(times: dict[str, list[float]], memory: list[tuple[int, float, float]], count: int) -> None:
    actions = {"all actions": times["mark"] + times["undo"] + times["skip"]}
    print("| Review | Count | Median, ms | p95, ms |\n|---|---|---|---|")
    for name, taken in (actions | times).items():
        if taken:
            median, p95 = 1000 * np.percentile(taken, [50, 95])
            print(f"| {name} | {len(taken)} | {median:.0f} | {p95:.0f} |")
    print("\n| Pages read | Server, peak MiB | Marker, peak MiB |\n|---|---|---|")
    for part in range(1, 7):
        if within := [each for each in memory if (part - 1) * count / 6 < each[0] <= part * count / 6]:
            _, server, marker = np.max(within, axis=0)
            print(f"| to {part * count // 6} | {server:.0f} | {marker:.0f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scripts", type=int, default=5000, help="stored before the batch")
    parser.add_argument("--pages", type=int, default=3000, help="in the batch")
    parser.add_argument("--models", type=Path)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, Store(folder) as store:
        exam = fill(store, args.scripts, args.models)
        add_batch(store, exam, args.pages)
        Accounts(store.folder).set_password("teacher", PASSWORD)
        command = [sys.executable, "-m", "inkgrade", "serve", "--out", folder, "--port", "0"]
        command += ["--models", str(args.models)] if args.models else []
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
            try:
                url, memory, began = re.findall(r"http\S+", server.stderr.readline())[0], [], time.monotonic()
                reading = threading.Thread(
                    target=watch_memory, args=(store, exam, server.pid, memory), daemon=True
                )
                reading.start()
                times = review(url, exam, reading)
                reading.join()
            finally:
                server.terminate()
    print(f"{args.scripts} scripts stored; {args.pages} pages read in {time.monotonic() - began:.0f} s\n")
    report(times, memory, args.pages)


if __name__ == "__main__":
    main()
