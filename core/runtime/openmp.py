"""OpenMP's wait policy, which its runtimes read once, when they are loaded."""

from collections.abc import MutableMapping

# Idle threads spin for milliseconds by default, starving the thread that they wait for on a busy machine.
# A short spin avoids that without PASSIVE's wake-up cost. GOMP is GNU's runtime; KMP is LLVM's and Intel's.
SPIN_LIMITS = {"GOMP_SPINCOUNT": "3000", "KMP_BLOCKTIME": "1"}


def limit_spin_waiting(environment: MutableMapping[str, str]) -> None:
    """Add `SPIN_LIMITS` to `environment`, except where the user has set them or OMP_WAIT_POLICY."""
    if "OMP_WAIT_POLICY" not in environment:
        for name, value in SPIN_LIMITS.items():
            environment.setdefault(name, value)
