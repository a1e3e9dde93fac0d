"""Videos as phones make them."""

import av
import numpy as np

_FRAMES_PER_S = 4


def write_video(path, samples, *, rate_hz=44_100, pictures=None, created=None, local=None, duration_s=2):
    """An MP4 or MOV, by the extension. `samples` is mono, or (samples, 2), or None for a video with no sound.

    `pictures` are RGB arrays that share the time evenly. `created` is in UTC, as in "2024-05-01T07:30:00Z";
    `local` is Apple's own tag, as in "2024-05-01T09:30:00+0200".
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    pictures = [np.full((48, 64, 3), 128, np.uint8)] if pictures is None else pictures
    n_frames = max(round(_FRAMES_PER_S * (duration_s if samples is None else len(samples) / rate_hz)), 1)
    with av.open(str(path), "w", options={"movflags": "use_metadata_tags"} if local else {}) as container:
        tags = {"creation_time": created, "com.apple.quicktime.creationdate": local}
        container.metadata.update({name: value for name, value in tags.items() if value})
        video = container.add_stream("libx264", rate=_FRAMES_PER_S, options={"preset": "ultrafast"})
        video.height, video.width = pictures[0].shape[:2]
        packets = [] if samples is None else _sound_packets(container, samples, rate_hz)
        for at in range(n_frames):
            packets += video.encode(av.VideoFrame.from_ndarray(pictures[at * len(pictures) // n_frames], "rgb24"))
        container.mux(sorted([*packets, *video.encode(None)], key=lambda packet: packet.dts * packet.time_base))
    return path


def _sound_packets(container, samples, rate_hz):
    planes = np.ascontiguousarray(np.atleast_2d(np.asarray(samples, np.float32).T))
    layout = "mono" if len(planes) == 1 else "stereo"
    stream = container.add_stream("aac", rate=rate_hz, layout=layout, options={"aac_coder": "fast"})
    frame = av.AudioFrame.from_ndarray(planes, format="fltp", layout=layout)
    frame.sample_rate, frame.pts = rate_hz, 0
    return [*stream.encode(frame), *stream.encode(None)]
