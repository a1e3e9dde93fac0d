"""The filter banks on an array."""

from dataclasses import dataclass
from functools import lru_cache

import numba
import numpy as np
from numpy.typing import ArrayLike

from harken.bands.bank import Bank, Signal
from harken.bands.forks import ForkBank, Forks
from harken.bands.maps import BandMap
from harken.core.arrays import Doubles, Floats
from harken.core.errors import InputError


@dataclass(frozen=True, slots=True)
class Envelopes:
    """`power[i, k]` is the mean square in the band at `centers_hz[k]`, around (i + 1/2) / `clock_hz` seconds.

    Of tuning forks it is their energy in that frame.
    """

    power: Floats
    centers_hz: Doubles
    clock_hz: float


def band_envelopes(
    samples: ArrayLike,
    *,
    rate_hz: int,
    bands: BandMap | Forks | None = None,
    clock_hz: float = 250,
    workers: int | None = None,
) -> Envelopes:
    """The power in each band of one channel, on a clock that does not depend on the sample rate.

    `bands` defaults to SHARK's 250 Hz bands, and may be `Forks`; those that reach above `rate_hz / 2` are left out.
    `workers` defaults to all cores, and does not change the result.
    """
    mono = np.asarray(samples)
    if mono.ndim != 1 or mono.dtype.kind not in "fiu":
        raise InputError(f"Give one channel of real samples, not {mono.dtype} of shape {mono.shape}.")
    if not (rate_hz > 0 and float(rate_hz).is_integer()):
        raise InputError(f"The sample rate must be a positive whole number of hertz, not {rate_hz!r}.")
    bank = _bank(int(rate_hz), bands, float(clock_hz))
    if not len(mono):
        return Envelopes(np.empty((0, len(bank.centers_hz)), np.float32), bank.centers_hz, bank.clock_hz)
    signal = Signal(lambda start, stop: mono[start:stop], len(mono))
    workers = max(workers or numba.config.NUMBA_NUM_THREADS, 1)
    if isinstance(bank, ForkBank):
        power = bank.energies(signal)
    else:
        power = bank.power(signal, 0, bank.n_frames(len(mono)), workers=workers)
    # One bad sample spoils every band, so one shows it. The forks never hear the last sample.
    if not (np.isfinite(power[:, 0]).all() and np.isfinite(mono[-1])):
        raise InputError("The samples hold NaN or infinity. Replace those first, as numpy.nan_to_num does.")
    return Envelopes(power, bank.centers_hz, bank.clock_hz)


@lru_cache(maxsize=32)
def _bank(rate_hz: int, bands: BandMap | Forks | None, clock_hz: float) -> Bank | ForkBank:
    if isinstance(bands, Forks):
        return ForkBank(rate_hz, bands, clock_hz)
    return Bank(rate_hz, (bands or BandMap.shark(rate_hz / 2)).below(rate_hz / 2), clock_hz)
