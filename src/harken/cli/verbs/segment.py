"""`harken segment`."""

from argparse import ArgumentParser, Namespace

from harken.cli import shared

SUMMARY = "Cut recordings into calls, and count them."


def add_options(verb: ArgumentParser) -> None:
    shared.audio(verb)
    shared.collection_options(verb)


def run(options: Namespace) -> str:
    raise NotImplementedError
