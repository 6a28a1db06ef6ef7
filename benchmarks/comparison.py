"""Compares the times of two installs on a machine whose speed changes by the second."""

import os
import select
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from statistics import median

import numpy as np
from scipy.stats import quantile_test

_SLICE_SECONDS = 0.2
_STRETCHES = 14


def paired(these: Sequence[float], others: Sequence[float]) -> dict[str, str]:
    """The median of the ratios of six or more times that were taken side by side, and what its 95% interval shows."""
    # Times that follow each other share a slow spell, so each stretch of them counts as one.
    stretches = np.array_split(np.divide(these, others), min(len(these), _STRETCHES))
    ratios = list(map(median, stretches))
    low, high = quantile_test(ratios).confidence_interval()
    verdict = "slower" if low > 1 else "quicker" if high < 1 else "unclear"
    return {"ratio": f"{median(ratios):.2f}", "95% interval": f"{low:.2f} to {high:.2f}", "verdict": verdict}


def seconds_in_turns(requests: Mapping[subprocess.Popen[str], str]) -> list[float]:
    """Sends each process a line, and gives the time that each needs until it answers.

    One works at a time, with its children. So each has the whole machine, and all meet its slow spells alike. A sleep
    goes on while its process is stopped, so this is only for work that does not sleep. Each must lead a process group.
    """
    seconds, waiting = dict.fromkeys(requests, 0.0), list(requests)
    try:
        for process, request in requests.items():
            os.killpg(process.pid, signal.SIGSTOP)
            print(request, file=process.stdin, flush=True)
        while waiting:
            process, start = waiting.pop(0), time.perf_counter()
            os.killpg(process.pid, signal.SIGCONT)
            if not select.select([process.stdout], [], [], _SLICE_SECONDS if waiting else None)[0]:
                os.killpg(process.pid, signal.SIGSTOP)
                waiting.append(process)
            seconds[process] += time.perf_counter() - start
    finally:
        for process in waiting:
            os.killpg(process.pid, signal.SIGCONT)
    return list(seconds.values())
