"""`harken classify`."""

from argparse import ArgumentParser, Namespace

from harken.cli import shared

SUMMARY = "Learn any field of the calls, score it on held-out groups, and label new calls."


def add_options(verb: ArgumentParser) -> None:
    shared.audio(verb)
    shared.collection_options(verb)


def run(options: Namespace) -> str:
    raise NotImplementedError
