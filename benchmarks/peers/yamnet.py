"""YAMNet as it is published, on every window of a recording: LiteRT with XNNPACK, an interpreter on each core."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import soundfile
import soxr
from numpy.lib.stride_tricks import sliding_window_view

RATE_HZ, WINDOW, HOP = 16_000, 15_600, 7_680
_PIECE_WINDOWS = 250


def every_window(path: Path, score: Callable[[np.ndarray], np.ndarray], *, workers: int) -> np.ndarray:
    """Windows x classes. `score` takes samples at 16 kHz."""
    info = soundfile.info(path)
    step, tail = _PIECE_WINDOWS * HOP * info.samplerate // RATE_HZ, info.samplerate

    def piece(start: int) -> np.ndarray:
        samples, _ = soundfile.read(path, start=start, stop=start + step + tail, dtype="float32")
        samples = samples if info.samplerate == RATE_HZ else soxr.resample(samples, info.samplerate, RATE_HZ)
        return score(samples[: (_PIECE_WINDOWS - 1) * HOP + WINDOW])

    with ThreadPoolExecutor(workers) as pool:
        return np.concatenate(list(pool.map(piece, range(0, info.frames - tail, step))))


def plain_interpreter(model: Path) -> Callable[[np.ndarray], np.ndarray]:
    from ai_edge_litert.interpreter import Interpreter

    own = threading.local()

    def score(samples: np.ndarray) -> np.ndarray:
        if not hasattr(own, "interpreter"):
            own.interpreter = Interpreter(str(model), num_threads=1)
            own.interpreter.allocate_tensors()
        interpreter, rows = own.interpreter, []
        first, last = interpreter.get_input_details()[0]["index"], interpreter.get_output_details()[0]["index"]
        for window in sliding_window_view(samples, WINDOW)[::HOP]:
            interpreter.set_tensor(first, window)
            interpreter.invoke()
            rows.append(interpreter.get_tensor(last)[0])
        return np.array(rows)

    return score
