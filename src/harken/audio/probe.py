"""All that a collection keeps of a file, from one look at it."""

from contextlib import closing
from pathlib import Path

from harken.audio.fingerprint import sample_hash
from harken.audio.header import check_header, choose_source
from harken.audio.metadata import read_metadata
from harken.audio.source import open_file, unreadable
from harken.core.recordings import Header, Metadata


def probe_file(path: str) -> tuple[str, Header, Metadata]:
    """Fingerprint, header and metadata. An `UnreadableAudioError` caused by an `OSError` may pass on another try."""
    place = Path(path)
    try:
        with open_file(place) as file:
            fingerprint = sample_hash(file)
            source, riff = choose_source(place, file)
            with closing(source):
                return fingerprint, check_header(source.header), read_metadata(source, riff, path)
    except OSError as error:
        raise unreadable(error) from error
