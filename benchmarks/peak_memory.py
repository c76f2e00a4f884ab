"""Read the peak memory of the current process, on Linux."""

from pathlib import Path


def get_peak_memory_mb() -> float:
    """Return the peak resident set size of this process in MB (10^6 bytes)."""
    # `getrusage` would report the parent process's peak if that is higher.
    status = Path("/proc/self/status").read_text()
    peak_kib = int(status.partition("VmHWM:")[2].split()[0])
    return peak_kib * 1024 / 1e6
