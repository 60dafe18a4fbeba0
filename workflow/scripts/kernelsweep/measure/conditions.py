"""What else the machine did while a sample ran."""

import contextlib
import os
import re
import statistics
import threading
import time
from collections.abc import Collection, Iterator
from dataclasses import dataclass

import pynvml

_POLL_S = 0.05
# NVML's reasons for a lower clock: power cap, hardware slowdown, two for heat, and power brake.
_THROTTLED = 0x04 | 0x08 | 0x20 | 0x40 | 0x80


# Both hold fields of a Sample.
@dataclass(frozen=True)
class Load:
    load: float
    elapsed_s: float
    other_cpu_s: float
    rival_cpu_s: float


@dataclass
class GpuClock:
    gpu_clock_mhz: int | None = None
    gpu_throttled: bool | None = None


def _busy_s() -> dict[int, float]:
    """Each CPU's busy time since boot, counting what a hypervisor took from it."""
    found, ticks_per_s = {}, os.sysconf("SC_CLK_TCK")
    with open("/proc/stat") as stat:
        for name, *ticks in (line.split() for line in stat if re.match(r"cpu\d", line)):
            user, nice, system, _idle, _iowait, irq, softirq, steal = map(int, ticks[:8])
            found[int(name[3:])] = (user + nice + system + irq + softirq + steal) / ticks_per_s
    return found


class LoadMeter:
    """Each reading covers the time since the last, so Linux's coarse ticks add up right over a group."""

    def __init__(self) -> None:
        self._last = self._totals()

    @staticmethod
    def _totals() -> tuple[float, float, dict[int, float]]:
        return time.monotonic(), sum(os.times()[:4]), _busy_s()

    def read(self, cpus: Collection[int], unseen_s: float = 0) -> Load:
        """`cpus` are those of the sample, and `unseen_s` its CPU time beyond that of our children."""
        (then, own_before, before), self._last = self._last, self._totals()
        now, own, busy = self._last
        spent = {cpu: seconds - before.get(cpu, seconds) for cpu, seconds in busy.items()}
        other_s, rival_s = (
            sum(spent.get(cpu, 0) for cpu in some) - (own - own_before) - unseen_s
            for some in (spent, cpus)
        )
        return Load(
            round(os.getloadavg()[0], 2), *(round(s, 6) for s in (now - then, other_s, rival_s))
        )


class ClockMeter:
    """A GPU drops its clock as soon as it idles, so it is polled while the sample runs."""

    def __init__(self, bus_id: str | None) -> None:
        self._device = None
        if bus_id:
            with contextlib.suppress(pynvml.NVMLError):
                pynvml.nvmlInit()
                self._device = pynvml.nvmlDeviceGetHandleByPciBusId(bus_id)

    def _poll(self, stop: threading.Event, found: GpuClock) -> None:
        clocks, throttled = [], False
        with contextlib.suppress(pynvml.NVMLError):
            while not stop.wait(_POLL_S):
                reasons = pynvml.nvmlDeviceGetCurrentClocksThrottleReasons(self._device)
                if not reasons & pynvml.nvmlClocksThrottleReasonGpuIdle:
                    clocks.append(pynvml.nvmlDeviceGetClockInfo(self._device, pynvml.NVML_CLOCK_SM))
                    throttled |= bool(reasons & _THROTTLED)
        if clocks:
            found.gpu_clock_mhz, found.gpu_throttled = statistics.median_low(clocks), throttled

    @contextlib.contextmanager
    def watching(self) -> Iterator[GpuClock]:
        """What it yields is filled in when the block ends."""
        found = GpuClock()
        if self._device is None:
            yield found
            return
        stop = threading.Event()
        poller = threading.Thread(target=self._poll, args=(stop, found), daemon=True)
        poller.start()
        try:
            yield found
        finally:
            stop.set()
            poller.join()
