"""Iris check-in on the IIT Delhi Iris Database 1.0: crops, identification, strangers and the ROC.

Figures are of the people whose number divides by 3, unless a line says otherwise. The rest were for tuning.
The database is for non-commercial research. All that is made from it here is deleted at the end.
"""

import argparse
import re
import tempfile
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np

from inkgrade.errors import ScanError
from inkgrade.iris.code import SAME_EYE, check_pattern, codes_of, distances
from inkgrade.iris.enrolment import Enrolment
from inkgrade.iris.eye import find_eye
from inkgrade.iris.gallery import Gallery, key_of
from inkgrade.iris.identifier import Identifier
from inkgrade.iris.rectangle import iris_rectangle
from inkgrade_export.iris.retraining import retrain

SHOTS = range(1, 11)  # 1 to 5 are of the left eye, and most people's others are of the right
# These folders show the same eyes as 8, 74, 140, 94, 12 and 53, and enrolment refuses them for it.
REPEATED = {42, 134, 144, 150, 176, 183}


def is_tuning(person):
    return person % 3 != 0


def overlap(box, mask):
    """Intersection over union with the rectangle round the mask."""
    left, top, width, height = cv2.boundingRect(mask)
    across = max(0, min(box.right, left + width) - max(box.left, left))
    shared = across * max(0, min(box.bottom, top + height) - max(box.top, top))
    return shared / (width * height + (box.right - box.left) * (box.bottom - box.top) - shared)


def share(count, total):
    return f"{count}/{total} ({count / total:.2%})" if total else "none tried"


def segment(images, masks):
    """The usable strips and the side of each, by person and shot."""
    named = (re.search(r"_(\d{3})-[AB]_(\d\d)\.tiff$", str(path)) for path in masks.rglob("*.tiff"))
    truth = {(int(found[1]), int(found[2])): found.string for found in named if found}
    strips, sides, overlaps = {}, {}, defaultdict(list)
    for path in sorted(images.glob("[0-9][0-9][0-9]/*.bmp")):
        at = int(path.parent.name), int(path.name[:2])
        if at[0] in REPEATED:
            continue
        grey, eye, sides[at] = cv2.imread(str(path), 0), None, path.stem[-1]
        with suppress(ScanError):
            eye = find_eye(grey)
            check_pattern(eye.strip)
            strips[at] = eye.strip
        if not is_tuning(at[0]):
            mask = (cv2.resize(cv2.imread(truth[at], 0), grey.shape[::-1]) > 127).astype(np.uint8)
            overlaps["the paper's rectangle"].append(overlap(iris_rectangle(grey), mask))
            overlaps["with circles and lids"].append(overlap(eye.box, mask) if eye else 0)
    for name, found in overlaps.items():
        right = (
            f"IoU {at}: {share(sum(each >= at for each in found), len(found))}" for at in (0.5, 0.7, 0.8)
        )
        print(f"Crops, {name}:", *right, sep="  ")
    refused = [at not in strips for at in sides if not is_tuning(at[0])]
    print("Pictures refused:", share(sum(refused), len(refused)))
    return strips, sides


def roc(strips, sides):
    """Of the iris code alone, over every pair of pictures. A person's two eyes are not compared."""
    pictures = [at for at in strips if not is_tuning(at[0])]
    codes = codes_of(strips[at] for at in pictures)
    people, side = np.array([at[0] for at in pictures]), np.array([sides[at] for at in pictures])
    same, different = [], []
    for person in np.unique(people):
        own, later = people == person, people > person
        same.append(distances(codes[own], codes[own])[np.triu(side[own] == side[own, None], 1)])
        if later.any():
            different.append(distances(codes[own], codes[later]).ravel())
    same, different = np.concatenate(same), np.concatenate(different)
    for limit in sorted({0.24, 0.28, SAME_EYE, 0.34, 0.36, 0.38, 0.4, 0.42}):
        accepted = (share((pairs < limit).sum(), len(pairs)) for pairs in (same, different))
        print("ROC at {}: same eye {}, different people {}".format(limit, *accepted))
    beaten = np.searchsorted(np.sort(different), same, "right")
    print(f"Area under the ROC: {1 - beaten.mean() / len(different):.5f}")


def trial(strips, enrolled, strangers, each_eye=4):
    """A picture that is refused, or whose owner could not be enrolled, counts as not identified."""
    probes = []
    with tempfile.TemporaryDirectory() as folder:
        gallery = Gallery(Path(folder))
        with gallery.changing():
            enrolment = Enrolment(gallery)
            for person in enrolled:
                halves = np.random.default_rng(person).permuted(np.reshape(SHOTS, (2, 5)), axis=1)
                probes += [(person, shot) for shot in halves[:, each_eye:].flat]
                given = [(person, shot) for shot in halves[:, :each_eye].flat]
                try:
                    enrolment.add(str(person), {str(at): strips[at] for at in given if at in strips})
                except ScanError as error:
                    print(f"  Not enrolled: {error}")
            retrain(gallery)
        with Identifier(gallery, "cpu") as identifier:
            usable = [at for at in probes if at in strips]
            first = {at for at in usable if identifier.likeliest(strips[at])[0] == key_of(str(at[0]))}
            named = {at: identifier.identify(strips[at]).person for at in usable}
            unknown = {at: identifier.identify(strip) for at, strip in strips.items() if at[0] in strangers}
    print(f"{len(enrolled)} enrolled, with {each_eye} of each eye's 5 pictures")
    for title, group in (("reported", [at for at in probes if not is_tuning(at[0])]), ("everyone", probes)):
        right = sum(named.get(at) == str(at[0]) for at in group)
        wrong = sum(named.get(at) not in (None, str(at[0])) for at in group)
        print(
            f"  {title}: network's first choice {share(len(first & set(group)), len(group))}, "
            f"identified {share(right, len(group))}, taken for another {wrong}"
        )
    accepted = [(at, match) for at, match in unknown.items() if match.person]
    print(
        f"  {len(strangers)} strangers: accepted {share(len(accepted), len(unknown))}", *accepted, flush=True
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("images", type=Path, help="holds 001/01_L.bmp and so on")
    parser.add_argument("masks", type=Path, help="holds OperatorA_001-A_01.tiff and so on, at any depth")
    args = parser.parse_args()
    strips, sides = segment(args.images, args.masks)
    roc(strips, sides)
    everyone = sorted({person for person, _ in sides})
    others = np.random.default_rng(0).permutation([each for each in everyone if not is_tuning(each)]).tolist()
    trial(strips, everyone, [])
    trial(strips, [person for person in everyone if person not in others[:18]], others[:18])
    trial(strips, others[:35], others[35:], each_eye=1)
    trial(strips, others[:2], others[2:])


if __name__ == "__main__":
    main()
