"""Opt-in check-in by iris: enrol, identify, verify and forget people."""

from __future__ import annotations

import argparse
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from inkgrade.cli.options import add_backend_option, progress, say
from inkgrade.errors import InkgradeError, ScanError, UsageError

if TYPE_CHECKING:
    from inkgrade.iris.gallery import Gallery
    from inkgrade.pages.page import Grey


def default_gallery() -> Path:
    """Apart from the station's folder, which people copy and share."""
    return Path(os.environ.get("XDG_DATA_HOME") or "~/.local/share") / "inkgrade" / "iris"


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(title="actions", metavar="ACTION", required=True)

    def action(name: str, act: Callable[..., int], about: str) -> argparse.ArgumentParser:
        added = actions.add_parser(name, help=about, description=about)
        added.add_argument(
            "--gallery", type=Path, default=default_gallery(), metavar="DIR", help="default: %(default)s"
        )
        added.set_defaults(act=act)
        return added

    enrol = action("enrol", _enrol, "add a person, or a folder of them, and train the network")
    enrol.add_argument("name", nargs="?", metavar="NAME", help="for the kiosk, the roll number")
    enrol.add_argument("images", nargs="*", type=Path, metavar="IMAGE", help="pictures of either eye")
    enrol.add_argument("--folder", type=Path, metavar="DIR", help="has a folder of pictures for each name")
    enrol.add_argument("--add", action="store_true", help="more pictures of someone who is enrolled")
    identify = action("identify", _match, "say whose each eye is, or that it is a stranger's")
    identify.set_defaults(name=None)
    verify = action("verify", _match, "check that each eye is NAME's; exit status 1 if one is not")
    verify.add_argument("name", metavar="NAME")
    for matching in (identify, verify):
        matching.add_argument("images", nargs="+", type=Path, metavar="IMAGE")
        add_backend_option(matching)
    forget = action("forget", _forget, "delete people and all that was learnt from them")
    forget.add_argument("names", nargs="*", metavar="NAME")
    forget.add_argument("--all", action="store_true", help="everyone")
    action("list", _list, "who is enrolled")
    action("train", _train, "finish the training of an interrupted enrol or forget")


def run(args: argparse.Namespace) -> int:
    from inkgrade.iris.gallery import Gallery

    status: int = args.act(Gallery(args.gallery), args)
    return status


def _enrol(gallery: Gallery, args: argparse.Namespace) -> int:
    from inkgrade.iris.enrolment import Enrolment

    people, retrain = _people_given(args), _trainer()
    refused: list[ScanError] = []
    with gallery.changing():
        enrolment, enrolled = Enrolment(gallery), 0
        for name, paths in progress(people, unit="person"):
            pictures = {str(path): strip for path, strip in _strips(paths, refused)}
            try:
                person = enrolment.add(name, pictures, more=args.add)
            except ScanError as error:
                say(f"Not enrolled: {error}")
                refused.append(error)
            else:
                print(f"Enrolled {person.name}; pictures: {len(person.strips)}")
                enrolled += 1
        if enrolled:
            retrain(gallery)
    return int(bool(refused))


def _people_given(args: argparse.Namespace) -> list[tuple[str, list[Path]]]:
    from inkgrade.iris.enrolment import MOST_PEOPLE, MOST_PICTURES
    from inkgrade.iris.gallery import tidy_name
    from inkgrade.pages.finding import find_scans, is_clutter

    if args.folder and args.name is None:
        folders = sorted(path for path in args.folder.iterdir() if path.is_dir() and not is_clutter(path))
        if not 0 < len(folders) <= MOST_PEOPLE:
            raise UsageError(
                f"{args.folder} must hold a folder for each person, 1 to {MOST_PEOPLE:,} of them"
            )
        people = [(tidy_name(folder.name), find_scans([folder])) for folder in folders]
    elif args.images and not args.folder:
        people = [(tidy_name(args.name), find_scans(args.images))]
    else:
        raise UsageError("Give a name and pictures, or --folder")
    for name, paths in people:
        if len(paths) > MOST_PICTURES:
            raise UsageError(f"{name} has {len(paths):,} pictures; give {MOST_PICTURES} at most")
    return people


def _match(gallery: Gallery, args: argparse.Namespace) -> int:
    from inkgrade.iris.identifier import Identifier
    from inkgrade.pages import find_scans
    from inkgrade.tables import format_table

    refused: list[ScanError] = []
    rows, verifying = [], args.name is not None
    with Identifier(gallery, args.backend) as identifier:
        say(f"Running on {identifier.runner.description}")
        if not gallery.is_trained():
            say("The network does not know everyone who is enrolled. Run: inkgrade iris train")
        for path, strip in _strips(progress(find_scans(args.images), unit="image"), refused):
            match = identifier.verify(args.name, strip) if verifying else identifier.identify(strip)
            result = "match" if match.person else "no match"
            rows.append([str(path), result, match.person or "", f"{match.distance:.3f}"])
    print(format_table(["image", "result", "person", "distance"], rows), end="")
    return int(bool(refused) or (verifying and any(row[1] != "match" for row in rows)))


def _forget(gallery: Gallery, args: argparse.Namespace) -> int:
    from inkgrade.iris.gallery import key_of

    if bool(args.names) == args.all:
        raise UsageError("Give names, or --all")
    names = {key_of(name): name for name in args.names}
    _require(gallery)
    with gallery.changing():
        enrolled = gallery.enrolled()
        gallery.forget(enrolled if args.all else names)
        unknown = [name for key, name in names.items() if key not in enrolled]
        for name in unknown:
            say(f"{name} is not enrolled")
        print(
            f"Forgotten: {len(enrolled) - len(gallery.enrolled())}; still enrolled: {len(gallery.enrolled())}"
        )
        if gallery.enrolled() and not gallery.is_trained():
            try:
                _trainer()(gallery)
            except InkgradeError as error:  # Forgetting must not depend on being able to train.
                say(f"The others cannot check in until `inkgrade iris train` has run. {error}")
                return 1
    return int(bool(unknown))


def _list(gallery: Gallery, args: argparse.Namespace) -> int:
    from inkgrade.pages import natural_key
    from inkgrade.tables import format_table

    people = sorted(gallery.people(), key=lambda person: natural_key(person.name))
    print(
        format_table(["person", "pictures"], ([each.name, str(len(each.strips))] for each in people)), end=""
    )
    return 0


def _train(gallery: Gallery, args: argparse.Namespace) -> int:
    _require(gallery)
    retrain = _trainer()
    with gallery.changing():
        retrain(gallery)
    print(f"Enrolled: {len(gallery.enrolled())}")
    return 0


def _require(gallery: Gallery) -> None:
    if not gallery.exists():
        raise UsageError(f"There is no iris gallery in {gallery.folder}; check --gallery")


def _trainer() -> Callable[[Gallery], None]:
    from inkgrade.cli.train import train_extra

    with train_extra("iris"):
        from inkgrade_export.iris.retraining import retrain
    return retrain


def _strips(paths: Iterable[Path], refused: list[ScanError]) -> Iterator[tuple[Path, Grey]]:
    """Each picture that cannot be used is named, and added to `refused`."""
    from inkgrade.iris.pictures import read_strip

    for path in paths:
        try:
            yield path, read_strip(path)
        except ScanError as error:
            say(str(error))
            refused.append(error)
