"""Gives a gallery the network of the people now in it. Nothing is written outside the gallery."""

from __future__ import annotations

from inkgrade.iris.features import MODEL
from inkgrade.iris.gallery import Gallery, key_of, remove_folder
from inkgrade_export.exporting.writing import write_bundle
from inkgrade_export.iris.exporting import export_network
from inkgrade_export.iris.training import train_network

_CARD = {"trained_on": "The irises of the people enrolled. Biometric data: do not copy it."}


def retrain(gallery: Gallery) -> None:
    """Call it within `Gallery.changing`. The earlier network serves the kiosk until the new one is ready."""
    if not (people := gallery.people()):
        gallery.forget([])
        return
    network = train_network([person.strips for person in people], gallery.training)
    settings = {"people": [key_of(person.name) for person in people], "private": True}
    draft = export_network(network, settings, _CARD)
    remove_folder(gallery.network)  # with its engines, and whatever a killed writer left
    write_bundle(gallery.network, {MODEL: draft})
    remove_folder(gallery.training)
