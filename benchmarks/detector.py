"""Measures the text detector beside RapidOCR's, at IoU 0.5, or runs the paper's ablation."""

from __future__ import annotations

import importlib.util
from collections.abc import Callable, Sequence
from pathlib import Path
from random import Random

import numpy as np
from options import data_parser

from inkgrade.pages import read_pages
from inkgrade.scene.detector import Detector
from inkgrade.scene.finding import Rules, find_text
from inkgrade.scene.quadrilaterals import Quads, as_quads, rectangle
from inkgrade_export.camera_text.scenery import Scenery
from inkgrade_export.detector.measuring import Tally, corners_of, tally
from inkgrade_export.detector.photos import Photo, read_photos
from inkgrade_export.detector.teacher import rapidocr_detector

Finder = Callable[[np.ndarray], Quads]
ARMS = ("A+B+C", "B+C", "A+C", "A+B", "base")


def measure(find: Finder, photos: Sequence[Photo]) -> Tally:
    return tally((find(photo.grey) for photo in photos), (photo.boxes for photo in photos))


def ours(models: Path | None) -> Finder:
    detector = Detector(models)
    return lambda grey: corners_of(detector.detect(grey))


def framed_stamps(folder: Path) -> list[Photo]:
    """The set has only crops, so each is put in a frame of synthetic scenery."""
    scenery, rng, photos = Scenery(), Random(0), []
    for path in sorted(folder.glob("*.png")):
        crop, frame = next(read_pages(path)).grey, scenery.piece((360, 640), rng).astype(np.uint8)
        rows, columns = crop.shape
        left, top = rng.choice((0, 640 - columns)), rng.choice((0, 360 - rows))
        frame[top : top + rows, left : left + columns] = crop
        photos.append(Photo(frame, as_quads(rectangle(left, top, left + columns, top + rows))))
    return photos


def compare(data: Path, finders: dict[str, Finder]) -> None:
    sets = {
        "vin test": read_photos(data / "vin/labels.jsonl", {"test"}),
        "angle_steel": read_photos(data / "angle_steel/labels.jsonl", {"test"}),
        "cctv_overlay": framed_stamps(data / "cctv_overlay/images"),
    }
    for name, photos in sets.items():
        for finder, find in finders.items():
            print(f"{name:<14}{finder:<10}{measure(find, photos)}", flush=True)


def ablate(data: Path, out: Path, steps: int, seed: int) -> None:
    """Each arm starts from ImageNet and learns the vehicle numbers from the photos alone."""
    from inkgrade_export.detector.network import CoreMap, load_detector
    from inkgrade_export.detector.training import Recipe, read_material, train_detector

    labels = data / "vin/labels.jsonl"
    material, test = read_material(labels, out / "other_text.json", "vin"), read_photos(labels, {"test"})
    for arm in ARMS:
        switches = {"coordinate_attention": "A", "bifpn": "B", "copy_paste": "C", "cosine": "C"}
        recipe = Recipe(
            steps, seed, "labelled", synthetic=0, **{name: key in arm for name, key in switches.items()}
        )
        print(arm, flush=True)
        network, settings, _ = load_detector(
            train_detector(out / f"{arm}-{steps}-{seed}", recipe, material, ())
        )
        mapped, rules = CoreMap(network, "labelled").eval().of_picture, Rules(**settings["rules"])
        found = (corners_of(find_text(photo.grey, mapped, rules)) for photo in test)
        print(f"On the test photos: {tally(found, (photo.boxes for photo in test))}", flush=True)


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("--no-peer", action="store_true", help="leave RapidOCR out")
    parser.add_argument("--ablation", type=Path, metavar="DIR", help="train the five arms there instead")
    parser.add_argument("--steps", type=int, default=200, metavar="N", help="of each arm; default: 200")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="default: 0")
    args = parser.parse_args()
    if (args.ablation or not args.no_peer) and not importlib.util.find_spec("rapidocr"):
        parser.error("RapidOCR is missing: pip install '.[benchmarks]'")
    data = args.data / "camera_text"
    if args.ablation:
        ablate(data, args.ablation, args.steps, args.seed)
    else:
        compare(
            data,
            {"Inkgrade": ours(args.models)} | ({} if args.no_peer else {"RapidOCR": rapidocr_detector()}),
        )


if __name__ == "__main__":
    main()
