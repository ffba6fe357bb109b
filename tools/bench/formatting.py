# SPDX-License-Identifier: MIT
"""Formats results as text, for the terminal and for the manual."""

import statistics

from .race import Result


def figure(value: float, unit: str) -> str:
    """Three digits and a prefix, such as 6.53 GS/s or 13.1 us."""
    value = float(f"{value:.3g}")
    scales = (1e9, "G"), (1e6, "M"), (1e3, "k"), (1, ""), (1e-3, "m")
    scale, prefix = next((pair for pair in scales if value >= pair[0]), (1e-6, "u"))
    return f"{value / scale:.3g} {prefix}{unit}"


def spread(values: list[float]) -> float:
    """The range of the middle half, as a share of the median."""
    if len(values) < 2:
        return 0.0
    low, median, high = statistics.quantiles(values, method="inclusive")
    return (high - low) / median


def times(ratio: float, like: float | None = None) -> str:
    """As a multiple if `like` (by default the ratio itself) is at least 1, else in percent."""
    if (like or ratio) >= 1:
        return f"{ratio:.3g}x"
    return f"{100 * ratio:.3g}%" if ratio < 1 else f"{ratio:.0%}"


def ratio(result: Result, key: str) -> float | None:
    """How many times faster dmaring is than this candidate."""
    if key == "dmaring" or not {key, "dmaring"} <= result.rounds.keys():
        return None
    quotient = result.median("dmaring") / result.median(key)
    return 1 / quotient if result.unit == "s" else quotient


def target(result: Result, key: str) -> str:
    """The target that goes with this candidate and whether it holds, or nothing."""
    wanted, reached = result.targets.get(key), ratio(result, key)
    if wanted and key == "dmaring":
        return f"{figure(wanted, 's')}: {'met' if result.median(key) <= wanted else 'MISSED'}"
    if not wanted or not reached:
        return ""
    met = [peer for peer, least in result.targets.items() if (ratio(result, peer) or 0) >= least]
    if met and key not in met and result.one_target_suffices:
        return f"{times(wanted)}: not needed"
    return f"{times(wanted)}: {'met' if key in met else 'MISSED'}"


def lines(name: str, result: Result) -> list[str]:
    text = [f"{name}: {result.job} ({result.seconds:.1f} s)"]
    for key, values in result.rounds.items():
        reached, verdict = ratio(result, key), target(result, key)
        parts = [
            f"  {key:<16}{figure(result.median(key), result.unit):>11}",
            f"spread {spread(values):.1%}",
            f"dmaring is {times(reached, result.targets.get(key))}" if reached else "",
            f"target {verdict}" if verdict else "",
            f"[{result.notes[key]}]" if key in result.notes else "",
        ]
        text.append("  ".join(filter(None, parts)))
    text += [f"  {key}: {note}" for key, note in result.notes.items() if key not in result.rounds]
    text += [f"  {key} skipped: {reason}" for key, reason in result.skipped.items()]
    text += [f"  {key} FAILED: {reason}" for key, reason in result.failed.items()]
    return text + [f"  warning: {warning}" for warning in result.warnings]
