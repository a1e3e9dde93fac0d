"""`harken repertoire`."""

from argparse import ArgumentParser, Namespace

from harken.cli import shared

SUMMARY = "Sort each individual's calls into types."


def add_options(verb: ArgumentParser) -> None:
    shared.audio(verb)
    shared.collection_options(verb)


def run(options: Namespace) -> str:
    raise NotImplementedError
