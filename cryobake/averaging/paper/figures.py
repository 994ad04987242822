"""Draws the findings, in the layout of the paper's figures."""

import itertools
from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cryobake.averaging.paper import theory
from cryobake.averaging.paper.experiments import INFLUENCE_CORRELATIONS, Findings
from cryobake.averaging.paper.trials import FIVE_DEFOCI, THRESHOLDS, Trials

SNRS_DB = np.arange(-18.0, 1, 2)
PIXELS = (5_000, 10_000, 15_000)
SPREADS = (0.05, 0.25, 0.5)
BETAS = (1e-2, 1e-3, 1e-5)

_COLOURS = {
    "cc": "#0072b2",
    "cl": "#0072b2",
    "wme": "#d55e00",
    "w-estimator": "#e69f00",
    "mixture": "#009e73",
    "mean": "#777777",
    "inliers alone": "#000000",
}
_DASHES = ("-", "--", ":")
_RATES = ("precision", "recall")


def draw_figures(findings: Findings, box_angstrom: float) -> Iterator[tuple[str, Figure]]:
    """Yield each figure with its name."""
    by_snr = {f"{snr_db} dB": (trials, 0) for snr_db, trials in findings.by_snr.items()}
    by_defocus = {
        f"{FIVE_DEFOCI[group] / 1e4:.1f} µm": (findings.five_ctfs[40, -15], group)
        for group in (0, len(FIVE_DEFOCI) - 1)
    }
    yield "theory", _theory()
    yield "influence", _influence(findings)
    yield "thresholds", _sweeps(by_snr, "cc")
    yield "outliers", _outliers(findings)
    yield "errors", _errors(findings, box_angstrom)
    yield "common-lines", _sweeps(by_snr, "cl")
    yield "defoci", _sweeps(by_defocus, "cc")


def _panels(count: int) -> tuple[Figure, list[Axes]]:
    figure = Figure((4 + 2.8 * count, 3.4), layout="constrained")
    return figure, list(figure.subplots(1, count, squeeze=False)[0])


def _with_legend(figure: Figure) -> Figure:
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside right upper")
    return figure


def _theory() -> Figure:
    figure, (ratio, bound) = _panels(2)
    for (dashes, pixels), row in itertools.product(zip(_DASHES, PIXELS, strict=True), range(3)):
        spread, beta, style = SPREADS[row], BETAS[row], f"C{row}{dashes}"
        ratios = [theory.consistency_ratio(snr_db, pixels, spread) for snr_db in SNRS_DB]
        bounds = [theory.influence_bound(snr_db, pixels, beta) for snr_db in SNRS_DB]
        ratio.plot(SNRS_DB, ratios, style, label=f"±{spread:.0%}, p = {pixels:,}")
        bound.plot(SNRS_DB, bounds, style, label=f"β = {beta:g}, p = {pixels:,}")
    for axes, label in ((ratio, "|T| / |θ|"), (bound, "B")):
        axes.set(xlabel="SNR (dB)", ylabel=label)
        axes.legend(fontsize="x-small")
    return figure


def _influence(findings: Findings) -> Figure:
    figure, (axes,) = _panels(1)
    for name, sizes in findings.influence.items():
        axes.plot(INFLUENCE_CORRELATIONS, sizes, color=_COLOURS[name], label=name)
    axes.set(xscale="log", xlabel="the added image's correlation with θ", ylabel="influence / |θ|")
    axes.set_yscale("symlog", linthresh=1)
    axes.set_ylim(bottom=0)
    axes.invert_xaxis()
    return _with_legend(figure)


def _sweeps(conditions: dict[str, tuple[Trials, int]], method: str) -> Figure:
    figure, panels = _panels(len(conditions))
    for axes, (title, (trials, group)) in zip(panels, conditions.items(), strict=True):
        swept = trials.swept(method, group).mean(axis=0)
        for column, rate in enumerate(_RATES):
            style = _DASHES[column]
            axes.plot(
                THRESHOLDS, swept[:, column], style, c=_COLOURS[method], label=f"{method} {rate}"
            )
            for name in ("wme", "mixture"):
                level = trials.rates(name, group)[:, column].mean()
                axes.axhline(level, linestyle=style, color=_COLOURS[name], label=f"{name} {rate}")
        scores = trials.scores[method][:, group]
        reach = max(scores.min(), 0), max(np.quantile(scores, 0.95), THRESHOLDS[1])
        axes.set(title=title, xlabel="threshold", xlim=reach, ylim=(0, 1.02))
    return _with_legend(figure)


def _outliers(findings: Findings) -> Figure:
    figure, panels = _panels(2)
    percentages = np.array(list(findings.by_percentage))
    for place, name in enumerate(("cc", "wme", "mixture")):
        rates = np.stack([trials.rates(name) for trials in findings.by_percentage.values()])
        for axes, values, rate in zip(panels, rates.T, _RATES, strict=True):
            x = percentages + 0.4 * (place - 1)
            axes.errorbar(x, values.mean(0), values.std(0), color=_COLOURS[name], label=name)
            axes.set(xlabel="outliers (%)", ylabel=rate)
    return _with_legend(figure)


def _errors(findings: Findings, box_angstrom: float) -> Figure:
    figure, (axes,) = _panels(1)
    cuts = iter((":", "-", "--"))
    for name, errors in findings.errors.items():
        colour = _COLOURS.get(name, _COLOURS["cc"])
        frequencies = np.arange(1, len(errors) + 1) / box_angstrom
        axes.plot(
            frequencies, errors, "-" if name in _COLOURS else next(cuts), c=colour, label=name
        )
    axes.set(yscale="log", xlabel="frequency (1/Å)", ylabel="MSE / noise variance")
    return _with_legend(figure)
