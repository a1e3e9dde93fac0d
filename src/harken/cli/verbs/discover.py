"""`harken discover`."""

from argparse import ArgumentParser, Namespace

from harken.cli import shared

SUMMARY = "Find the recurring sounds, with no examples."


def add_options(verb: ArgumentParser) -> None:
    shared.audio(verb)
    shared.collection_options(verb)


def run(options: Namespace) -> str:
    raise NotImplementedError
