"""A gallery that needs no training: the shipped network knows the synthetic people 0 to 39."""

from dataclasses import replace

import cv2

from inkgrade.companions import find_model
from inkgrade.iris.eye import find_eye
from inkgrade.iris.gallery import Gallery, Person, key_of
from inkgrade.iris.synthetic import synthetic_eye
from inkgrade_export.exporting.writing import Draft, write_bundle

NAMES = ["17", "అనిత", "../<b>"]


def eye_png(person, shot=9):
    return cv2.imencode(".png", synthetic_eye(person, shot))[1].tobytes()


def stand_in_gallery(folder, names=NAMES):
    gallery, model = Gallery(folder), find_model("iris")
    keys = [key_of(names[min(person, len(names) - 1)]) for person in range(model.settings["classes"])]
    with gallery.changing():
        for person, name in enumerate(names):
            gallery.save(Person(name, find_eye(synthetic_eye(person)).strip[None]))
        draft = replace(Draft.copy_of(model), settings={"people": keys, "private": True})
        write_bundle(gallery.network, {"iris": draft})
    return gallery
