import struct
from datetime import UTC, datetime, timedelta, timezone

import guano
import numpy as np
import pytest
import soundfile
from audio.sounds import chunk, decode_all, info, warble, wav_bytes, write_ffmpeg
from hypothesis import given
from hypothesis import strategies as st

from harken.audio.header import read_header
from harken.audio.probe import probe_file
from harken.core.errors import UnreadableAudioError
from harken.core.recordings import Clock, Metadata

SERIAL = "24F319055FDF2F5B"
SOUND = warble(2, rate_hz=16_000)


@pytest.fixture(scope="module")
def probe(tmp_path_factory):
    path = tmp_path_factory.mktemp("probe") / "20010203_040506.wav"

    def probe_chunks(*chunks):
        path.write_bytes(wav_bytes(range(100), after=b"".join(chunks)))
        return probe_file(str(path))[1:]

    return probe_chunks


def guan(*lines):
    return chunk(b"guan", "\n".join(["GUANO|Version: 1.0", *lines]).encode())


def wamd(*entries):
    return chunk(b"wamd", b"".join(struct.pack("<HI", kind, len(value)) + value for kind, value in entries))


def bext(stamp):
    return chunk(b"bext", (bytes(320) + stamp).ljust(602, b"\0"))


def moth(stamp, rest="at low gain"):
    return info(ICMT=f"Recorded at {stamp} by AudioMoth {SERIAL} {rest}")


def clock_of(metadata):
    return metadata.clock and (metadata.clock.time.isoformat(), metadata.clock.source)


def test_a_plain_file_says_nothing_whatever_its_name(probe):
    assert probe()[1] == Metadata()


@pytest.mark.parametrize(
    ("stamp", "time"),
    [
        ("2019-04-30T21:02:44", "2019-04-30T21:02:44"),
        ("2019-04-30T21:02:44Z", "2019-04-30T21:02:44+00:00"),
        ("2019-04-30T21:02:44.123+05:30", "2019-04-30T21:02:44.123000+05:30"),
        ("2019-04-30T21:02:44.1234567+02:00", "2019-04-30T21:02:44.123456+02:00"),
        ("2019-04-30 21:02:44+0100", "2019-04-30T21:02:44+01:00"),
        ("2019-04-30 21:02:44-3:00\r\0", "2019-04-30T21:02:44-03:00"),
        ("2019-04-30 21:02:44-07", "2019-04-30T21:02:44-07:00"),
        *[(bad, None) for bad in ("", "2019-04-30", "2019-04-31T21:02:44", "30/04/2019 21:02", "1970-01-09T01:02:03Z")],
        *[(f"2019-04-30T21:02:44{zone}", None) for zone in ("+25:00", " CST")],
    ],
)
def test_guano_timestamps_as_recorders_write_them(probe, stamp, time):
    assert clock_of(probe(guan(f"Timestamp: {stamp}"))[1]) == (time and (time, "guano"))


def test_what_the_guano_package_writes_is_read(tmp_path):
    soundfile.write(path := str(tmp_path / "a.wav"), SOUND, 16_000)
    time = datetime(2023, 1, 2, 3, 4, 5, tzinfo=timezone(timedelta(hours=-3.5)))
    written = guano.GuanoFile(path)
    entries = {"Timestamp": time, "Serial": "S4U1", "Site Name": "Jørn: 观鸟", "Loc Position": (-37.5, 174.25)}
    entries |= {"Note": "two\nlines", "User|Mic height": "2", "WA|Song Meter|Audio settings": '[{"rate":8,"gain":12}]'}
    for key, value in entries.items():
        written[key] = value
    written.write(make_backup=False)

    fields = {"device": "S4U1", "site": "Jørn: 观鸟", "latitude": "-37.500000", "longitude": "174.250000"}
    fields |= {"note": "two\nlines", "user_mic_height": "2", "gain": "12"}
    assert probe_file(path)[2] == Metadata(Clock(time, "guano"), fields)


@pytest.mark.parametrize("line", ["Loc Position: 0.0 0.0", "Loc Position: 95 3", "Temperature Int: n/a", "no colon"])
def test_a_malformed_value_is_left_out_and_spoils_no_other(probe, line):
    assert probe(guan(line, "Serial: 7"))[1].fields == {"device": "7"}


def test_an_impossible_time_expansion_is_ignored_and_flagged(probe):
    header, _ = probe(guan("TE: 384000"))

    assert (header.rate_hz, header.expansion) == (8000, 1)
    assert "time expansion" in header.flaw


@pytest.mark.parametrize("position", [b"WGS84,42.43,S,71.45,W", b"WGS84,-42.43,-71.45,55.6"])
def test_wamd_gives_what_guano_would(probe, position):
    entries = [(0, b"\1\0"), (1, b"SM4"), (2, b"S4A03895"), (0x10, bytes(range(255))), (0xFFFF, b"\0"), (0x0F, b"\n\0")]
    header, metadata = probe(wamd(*entries, (5, b"2014-04-02 22:59:14-05:00"), (6, position)))

    assert (header.rate_hz, clock_of(metadata)) == (80_000, ("2014-04-02T22:59:14-05:00", "container"))
    assert metadata.fields == {"model": "SM4", "device": "S4A03895", "latitude": "-42.43", "longitude": "-71.45"}


@pytest.mark.parametrize(
    ("zone", "hours"),
    [("", 0), (" (UTC)", 0), (" (UTC-5)", -5), (" (UTC+5:30)", 5.5), (" (UTC-3:30)", -3.5), (" (UTC-0:30)", -0.5)],
)
def test_the_audiomoth_comment_is_day_first_and_has_a_zone(probe, zone, hours):
    clock = probe(moth(f"23:30:07 02/05/2021{zone}"))[1].clock

    assert (clock.source, clock.time.utcoffset()) == ("audiomoth", timedelta(hours=hours))
    assert clock.time.replace(tzinfo=None) == datetime(2021, 5, 2, 23, 30, 7)


@pytest.mark.parametrize(
    ("rest", "fields"),
    [
        ("at gain setting 0 while battery state was < 3.6V", {"gain": "low", "battery_v": "3.6"}),
        (
            "at gain setting 3 while battery state was greater than 4.9V. "
            "Recording cancelled before completion due to change of switch position.",
            {"gain": "medium-high", "battery_v": "4.9", "stopped_by": "change of switch position"},
        ),
        (
            "at low-medium gain setting while battery state was 4.1V and temperature was -0.5C. "
            "Amplitude threshold was 512. Band-pass filter applied with cut-off frequencies of 1.0kHz and 9.5kHz.",
            {"gain": "low-medium", "battery_v": "4.1", "temperature_c": "-0.5"},
        ),
        (
            "using external microphone at high gain while battery was less than 2.5V and temperature was 21.0C. "
            "Recording stopped due to low voltage.",
            {"gain": "high", "battery_v": "2.5", "temperature_c": "21.0", "stopped_by": "low voltage"},
        ),
        ("in words yet to come. Recording stopped by magnetic switch.", {"stopped_by": "magnetic switch"}),
    ],
)
def test_each_firmwares_wording_gives_the_same_fields(probe, rest, fields):
    metadata = probe(moth("04:00:00 02/05/2021 (UTC)", rest))[1]

    assert metadata.fields == {"device": SERIAL, "model": "AudioMoth", **fields}


def test_a_deployment_is_not_taken_for_the_device(probe):
    comment = "Recorded at 04:00:00 02/05/2021 (UTC) during deployment 0123456789ABCDEF at low gain"
    fields = probe(info(ICMT=comment, IART=f"AudioMoth {SERIAL}"))[1].fields

    assert (fields["device"], fields["deployment"]) == (SERIAL, "0123456789ABCDEF")


def test_guano_comes_before_the_comment_and_that_before_the_container(probe):
    comment, broadcast = moth("04:00:00 02/05/2021 (UTC+1)"), bext(b"2018:12:3112-40-06")
    stamps = [guan(f"Timestamp: {stamp}") for stamp in ("2020-01-01T10:00:00", "soon", "2021-05-02T04:00:00")]

    assert clock_of(probe(broadcast, comment, stamps[0])[1]) == ("2020-01-01T10:00:00", "guano")
    assert clock_of(probe(broadcast, comment, stamps[1])[1]) == ("2021-05-02T04:00:00+01:00", "audiomoth")
    assert clock_of(probe(broadcast, comment, stamps[2])[1]) == ("2021-05-02T04:00:00+01:00", "guano")
    assert clock_of(probe(broadcast, moth("00:05:54 01/01/1970 (UTC)"))[1]) == ("2018-12-31T12:40:06", "container")


def test_a_wavs_creation_date_is_a_clock_only_with_a_time(probe):
    assert clock_of(probe(bext(b""), info(ICRD="2018-12-31 12:40:06"))[1]) == ("2018-12-31T12:40:06", "container")
    assert probe(info(ICRD="2018-12-31"))[1] == Metadata(None, {"tag_date": "2018-12-31"})


CREATED = {"creation_time": "2023-12-08T10:40:47.000000Z"}


@pytest.mark.parametrize(
    ("tags", "time"),
    [
        ({}, None),
        ({"creation_time": "1970-01-01T00:00:09Z"}, None),
        (CREATED, "2023-12-08T10:40:47+00:00"),
        (CREATED | {"com.android.version": "12"}, "2023-12-08T10:40:45+00:00"),
        (CREATED | {"com.apple.quicktime.creationdate": "2023-12-01T19:00:03-0500"}, "2023-12-01T19:00:03-05:00"),
    ],
)
def test_a_video_starts_when_its_container_says(tmp_path, tags, time):
    options = {"movflags": "use_metadata_tags"} if len(tags) > 1 else None
    path = write_ffmpeg(tmp_path / "a.mov", SOUND, rate_hz=16_000, codec="aac", video=True, tags=tags, options=options)

    assert clock_of(probe_file(str(path))[2]) == (time and (time, "container"))


@pytest.mark.parametrize(
    ("name", "codec"),
    [("a.mp3", "libmp3lame"), ("a.flac", "flac"), ("a.opus", "libopus"), ("a.m4a", "aac"), ("a.wav", "pcm_mulaw")],
)
def test_tags_are_fields_and_a_year_is_no_clock(tmp_path, name, codec, capfd):
    tags = {"artist": "Jørn 观鸟", "title": "Mäusebussard", "album": "Dawn"}
    path = write_ffmpeg(tmp_path / name, SOUND, rate_hz=16_000, codec=codec, tags=tags | {"date": "1974"})

    assert probe_file(str(path))[1:] == (read_header(path), Metadata(None, tags | {"tag_date": "1974"}))
    assert capfd.readouterr().err == ""


@given(st.lists(st.tuples(st.integers(0, 999), st.integers(0, 255)), max_size=12), st.integers(0, 999))
def test_damaged_metadata_leaves_the_audio_readable(probe, edits, length):
    stamp = b"2014-04-02 22:59:14"
    chunks = [guan("Timestamp: 2019-04-30T21:02:44", "TE: 1"), wamd((5, stamp), (6, b"WGS84,4,N,7,W"))]
    for whole in [*chunks, moth("04:00:00 02/05/2021 (UTC-3:30)"), bext(b"2018-12-3112:40:06")]:
        content = bytearray(whole[8:])
        for at, value in edits:
            content[at % len(content)] = value
        header, metadata = probe(chunk(whole[:4], bytes(content[:length])))

        assert header.n_samples == 100
        assert all(value and "\0" not in value for value in metadata.fields.values())


def test_only_a_failure_that_may_pass_has_an_os_error_as_its_cause(tmp_path):
    (tmp_path / "empty.wav").touch()
    for name, may_pass in [("gone.wav", True), ("empty.wav", False)]:
        with pytest.raises(UnreadableAudioError) as caught:
            probe_file(str(tmp_path / name))
        assert isinstance(caught.value.__cause__, OSError) == may_pass


def triggered(pieces, *, comment="Amplitude threshold was 4%."):
    """A file as the firmware writes it: a number of quiet sectors becomes one sector that spells the number."""
    parts = [
        [1 if piece >> bit & 1 else -1 for bit in range(32)] + [0] * 224 if isinstance(piece, int) else piece
        for piece in pieces
    ]
    return wav_bytes(np.concatenate(parts), before=moth("04:00:00 02/05/2021 (UTC)", comment))


@pytest.mark.parametrize("first", [0, 16_140, *range(2**17 - 257, 2**17 + 2, 128), 2**17 - 1, 2**17])
def test_gaps_put_every_sound_of_a_triggered_file_at_its_clock_time(tmp_path, first):
    rng = np.random.default_rng(first)
    pieces = [rng.integers(-1, 2, first), 64, np.full(900, 7), 1, np.full(5, 8), 9664, np.full(70, 9), 128]
    (path := tmp_path / "renamed.wav").write_bytes(triggered(pieces))
    expanded = np.concatenate([np.zeros(256 * piece) if isinstance(piece, int) else piece for piece in pieces])

    _, header, metadata = probe_file(str(path))
    sounds = np.flatnonzero(decode_all(path)[1][:, 0] * 32768 > 1)

    places = sounds + sum(missing * (sounds >= sample) for sample, missing in metadata.gaps)
    np.testing.assert_array_equal(places, np.flatnonzero(expanded > 1))
    assert header.n_samples + sum(missing for _, missing in metadata.gaps) == len(expanded)


@pytest.mark.parametrize(("name", "gaps"), [("20210502_040000T.WAV", ((256, 63 * 256),)), ("BAT.WAV", ())])
def test_without_a_word_of_a_trigger_the_name_decides(tmp_path, name, gaps):
    (tmp_path / name).write_bytes(triggered([64], comment=""))

    assert probe_file(str(tmp_path / name))[2].gaps == gaps


def test_a_real_triggered_file_spans_whole_seconds_also_as_flac(data, tmp_path):
    path = data / "formats/audio/recorders/AudiomothNoBatCalls.WAV"
    _, header, metadata = probe_file(str(path))
    with soundfile.SoundFile(path) as wav, soundfile.SoundFile(tmp_path / "a.flac", "w", wav.samplerate, 1) as flac:
        flac.comment = wav.comment
        flac.write(wav.read(dtype="int16"))
    converted = probe_file(str(tmp_path / "a.flac"))[2]
    reference = guano.GuanoFile.from_string(path.read_bytes().partition(b"guan")[2][4:])

    assert header.n_samples + sum(missing for _, missing in metadata.gaps) == 10 * header.rate_hz
    assert (metadata.clock, metadata.fields["device"]) == (Clock(reference["Timestamp"], "guano"), reference["Serial"])
    assert (converted.clock, converted.gaps) == (Clock(reference["Timestamp"], "audiomoth"), metadata.gaps)
    assert converted.fields.items() < metadata.fields.items()


def test_real_files_give_their_clocks(data):
    found = {path.name: probe_file(str(path))[2].clock for path in (data / "formats/audio").glob("*/*")}

    assert {name: clock.time for name, clock in found.items() if clock} == {
        "20210502_040000.WAV": datetime(2021, 5, 2, 4, tzinfo=UTC),
        "AudiomothNoBatCalls.WAV": datetime(2024, 9, 3, 18, 31, 30, tzinfo=UTC),
        "A101_3.WAV": datetime(2018, 12, 31, 12, 40, 6),
        "wavinfo Test Project - Audio - 1OA.wav": datetime(2022, 12, 2, 10, 21, 6),
    }
