import itertools
import threading

import pynvml

from kernelsweep.measure.conditions import ClockMeter


def test_gpu_clocks_are_polled_while_the_gpu_works(monkeypatch):
    """With NVML's answers faked: idle, then at work, then too hot."""
    idle, hot = (
        pynvml.nvmlClocksThrottleReasonGpuIdle,
        pynvml.nvmlClocksThrottleReasonSwThermalSlowdown,
    )
    reasons, polled = itertools.chain([idle, 0, 0, hot], itertools.repeat(idle)), threading.Event()
    clocks = [1200, 1410, 1410]

    def clock(_device, _kind):
        if len(clocks) == 1:
            polled.set()
        return clocks.pop()

    monkeypatch.setattr(pynvml, "nvmlInit", lambda: None)
    monkeypatch.setattr(pynvml, "nvmlDeviceGetHandleByPciBusId", lambda bus_id: bus_id)
    monkeypatch.setattr(
        pynvml, "nvmlDeviceGetCurrentClocksThrottleReasons", lambda _: next(reasons)
    )
    monkeypatch.setattr(pynvml, "nvmlDeviceGetClockInfo", clock)
    with ClockMeter("0000:01:00.0").watching() as found:
        assert polled.wait(60)
    assert vars(found) == {"gpu_clock_mhz": 1410, "gpu_throttled": True}
