"""`harken embed`."""

from argparse import ArgumentParser, Namespace

from harken.cli import shared

SUMMARY = "Turn each event into a vector."


def add_options(verb: ArgumentParser) -> None:
    shared.audio(verb)
    shared.collection_options(verb)


def run(options: Namespace) -> str:
    raise NotImplementedError
