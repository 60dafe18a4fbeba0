"""What else the machine did while a sample ran."""

import contextlib
import os
import statistics
import threading
import time
from collections.abc import Iterator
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


@dataclass
class GpuClock:
    gpu_clock_mhz: int | None = None
    gpu_throttled: bool | None = None


def _busy_cpu_s() -> float:
    """The busy time of all CPUs since boot, counting what a hypervisor took from them."""
    with open("/proc/stat") as stat:
        user, nice, system, _idle, _iowait, irq, softirq, steal = map(
            int, stat.readline().split()[1:9]
        )
    return (user + nice + system + irq + softirq + steal) / os.sysconf("SC_CLK_TCK")


class LoadMeter:
    """Each reading covers the time since the last, so Linux's coarse ticks add up right over a group."""

    def __init__(self) -> None:
        self._last = self._totals()

    @staticmethod
    def _totals() -> tuple[float, float]:
        own = os.times()
        return time.monotonic(), _busy_cpu_s() - sum(own[:4])

    def read(self) -> Load:
        before, self._last = self._last, self._totals()
        elapsed_s, other_cpu_s = (round(b - a, 6) for a, b in zip(before, self._last, strict=True))
        return Load(round(os.getloadavg()[0], 2), elapsed_s, other_cpu_s)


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
