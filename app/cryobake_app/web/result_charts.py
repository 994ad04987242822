"""The charts of jobs' results, which come as JSON."""

from cryobake.averaging.evidence import FRC_THRESHOLD
from cryobake_app.store.columns import Json
from cryobake_app.web.charts import Axis, Chart, Series


def error_rates(leaderboard: Json) -> Chart:
    """FNR against FPR, with the region of the 25/10 rule."""
    series = [
        Series.of(row["name"], [row["fpr"]], [row["fnr"]], style)
        for style, row in enumerate(leaderboard["standings"])
    ]
    x, y = (1.1 * max([0.3, *(p[i] for each in series for p in each.points)]) for i in (0, 1))
    axes = Axis("False positive rate", min(x, 1)), Axis("False negative rate", min(y, 1))
    note = "The shaded corner meets the 25/10 rule."
    return Chart("Missed against false picks", *axes, series, corner=(0.1, 0.25), note=note)


def precision_recall(verdict: Json) -> Chart:
    """A curve for each scored set, and a point for each other."""
    series = []
    for style, name, card in _ranked(verdict):
        curve = card["curve"] or {key: [card["scores"][key]] for key in ("recall", "precision")}
        series.append(Series.of(name, curve["recall"], curve["precision"], style))
    note = "Sets with scores are cut at every threshold."
    return Chart("Precision and recall", Axis("Recall"), Axis("Precision"), series, note=note)


def radius_sweep(verdict: Json) -> Chart:
    """F1 by matching radius."""
    series = []
    for style, name, card in _ranked(verdict):
        radii, f1s = ([point[key] for point in card["sweep"]] for key in ("radius_px", "f1"))
        series.append(Series.of(name, radii, f1s, style))
    widest = max([1, *(x for each in series for x, _ in each.points)])
    note = "A line that climbs late means poor centring."
    return Chart("F1 by radius", Axis("Radius (px)", widest), Axis("F1"), series, note=note)


def class_frc(report: Json, one: Json) -> Chart:
    """The half-set FRC of one class's robust and plain means."""
    size = report["pixel_size_angstrom"]
    frequencies = [frequency / (size or 1) for frequency in report["frequencies_per_px"]]
    series = [
        Series.of(kind, frequencies, one[kind]["frc"], style)
        for style, kind in enumerate(("robust", "plain"))
        if one[kind]
    ]
    axes = Axis(f"Frequency (1/{'Å' if size else 'px'})", 0.5 / (size or 1)), Axis("FRC", low=-0.2)
    note = f"Each half is weighted on its own. The line marks {FRC_THRESHOLD}."
    return Chart("Half-set FRC", *axes, series, level=FRC_THRESHOLD, note=note)


def weights_by_defocus(report: Json) -> Chart:
    """The mean weight of each defocus group."""
    groups = report["by_defocus"]
    defoci = [group["defocus_angstrom"] / 10_000 for group in groups]
    weights = [group["relative_weight"] for group in groups]
    axes = (
        Axis("Defocus (µm)", max(defoci) + 0.1, min(defoci) - 0.1),
        Axis("Relative weight", max(1.5, *weights)),
    )
    note = "A level line means that low contrast is not being mistaken for junk."
    return Chart(
        "Weight by defocus", *axes, [Series.of("", defoci, weights, 0)], level=1, note=note
    )


def audit_frc(audit: Json, group: Json) -> Chart:
    """A group's FRC with the shared picks, beside what particles would give."""
    series = [
        Series.of(label, audit["frequencies"], group[key], style)
        for style, (key, label) in enumerate({"frc": "these", "frc_of_shared": "shared"}.items())
    ]
    axes = Axis("Cycles per diameter", max(audit["frequencies"])), Axis("FRC", low=-0.2)
    note = f"Alignment used up to {audit['alignment_limit']:.1f}; below that, noise correlates too."
    return Chart(f"FRC with {group['frc_picks']:,} shared picks", *axes, series, note=note)


def _ranked(verdict: Json) -> list[tuple[int, str, Json]]:
    names = [row["name"] for row in verdict["leaderboard"]["standings"]]
    return [(style, name, verdict["scorecards"][name]) for style, name in enumerate(names)]
