"""A verdict's figures as tables, one function for each."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

from cryobake.bakeoff.leaderboard import Interval, Leaderboard
from cryobake.bakeoff.options import TableFormat, TableName
from cryobake.bakeoff.rendering import RENDERERS, Row, Table
from cryobake.bakeoff.scorecard import Scorecard
from cryobake.bakeoff.verdict import Verdict
from cryobake.errors import InputError

Result: TypeAlias = Verdict | Leaderboard


def export_table(result: Result, table: TableName, format: TableFormat) -> str:
    """Return one table as plain text, CSV, JSON or LaTeX, with the rules stated."""
    kind = _TABLES[table]
    rows, title = list(kind.rows(result)), kind.title
    reference = result.reference if isinstance(result, Verdict) else None
    if kind.ranks and _board(result).estimated:
        title += ", estimated without a reference"
    elif kind.ranks or kind.needs_reference:
        title += f", against {reference or 'the reference'}"
    return RENDERERS[format](Table(title, result.rules, rows, kind.brief, table == "matrix"))


def _board(result: Result) -> Leaderboard:
    board = result.leaderboard if isinstance(result, Verdict) else result
    if board is None:
        raise InputError("a leaderboard needs a reference, or at least three sets")
    return board


def _verdict(result: Result) -> Verdict:
    if not isinstance(result, Verdict):
        raise InputError("a leaderboard has two tables: leaderboard and differences")
    return result


def _cards(result: Result) -> Iterator[tuple[str, Scorecard]]:
    if not _verdict(result).scorecards:
        raise InputError("this table needs one of the sets to be named as the reference")
    yield from _verdict(result).scorecards.items()


def _limits(figure: str, interval: Interval) -> Row:
    low, high = interval or (None, None)
    return {f"{figure}_low": low, f"{figure}_high": high}


def _leaderboard(result: Result) -> Iterator[Row]:
    for standing in _board(result).standings:
        figures: dict[str, Any] = dict(standing)
        if _board(result).estimated:
            figures["meets_25_10"] = None
        row = {key: figures.pop(key) for key in ("rank", "name")}
        for rate in ("f1", "precision", "recall"):
            row |= {rate: figures.pop(rate)} | _limits(rate, figures.pop(f"{rate}_interval"))
        yield row | figures | {"tied_with": ", ".join(standing.tied_with)}


def _differences(result: Result) -> Iterator[Row]:
    for pair in _board(result).differences:
        yield pair.model_dump(exclude={"interval"}) | _limits("difference", pair.interval)


def _matrix(result: Result) -> Iterator[Row]:
    verdict = _verdict(result)
    names = [summary.name for summary in verdict.sets]
    corner = "test \\ truth"
    while corner in names:
        corner += " "
    for test in names:
        pairs = {truth: verdict.pair(truth, test) for truth in names if truth != test}
        cells = {truth: f"{_percent(p.fnr)} / {_percent(p.fpr)}" for truth, p in pairs.items()}
        yield {corner: test} | {truth: cells.get(truth) for truth in names}


def _percent(rate: float | None) -> str:
    return "n/a" if rate is None else f"{100 * rate:.1f}"


def _pairs(result: Result) -> Iterator[Row]:
    for pair in _verdict(result).pairs:
        yield {"truth": pair.truth, "test": pair.test} | dict(pair)


def _sets(result: Result) -> Iterator[Row]:
    for summary in _verdict(result).sets:
        row = summary.model_dump()
        for rate in ("fnr", "fpr", "f1"):
            row |= {f"{rate}_{moment}": value for moment, value in row.pop(rate).items()}
        yield row


def _micrographs(result: Result) -> Iterator[Row]:
    for name, card in _cards(result):
        for micrograph, scores in card.per_micrograph.scores().items():
            yield {"name": name, "micrograph": micrograph} | dict(scores)


def _curves(result: Result) -> Iterator[Row]:
    for name, card in _cards(result):
        if curve := card.curve:
            points = zip(curve.thresholds, curve.precision, curve.recall, strict=True)
            for threshold, precision, recall in points:
                rates = {"threshold": threshold, "precision": precision, "recall": recall}
                yield {"name": name} | rates | {"is_best": threshold == curve.best_threshold}


def _thresholds(result: Result) -> Iterator[Row]:
    for name, card in _cards(result):
        if card.curve:
            figures = {"average_precision", "best_threshold", "best_f1"}
            yield {"name": name, "f1": card.scores.f1} | card.curve.model_dump(include=figures)


def _sweep(result: Result) -> Iterator[Row]:
    for name, card in _cards(result):
        for point in card.sweep:
            yield {"name": name} | dict(point)


def _classes(result: Result) -> Iterator[Row]:
    for name, card in _cards(result):
        for by, recalls in (
            ("class", card.recall_by_class),
            ("confidence", card.recall_by_confidence),
        ):
            for label, recall in recalls.items():
                yield {"name": name, "by": by, "label": label} | dict(recall)


def _reasons(result: Result) -> Iterator[Row]:
    for name, card in _cards(result):
        for reason, total in card.false_positives_by_reason.items():
            yield {"name": name, "reason": reason, "false_positives": total}


@dataclass(frozen=True)
class _Kind:
    rows: Callable[[Result], Iterator[Row]]
    title: str
    brief: str = ""
    """The columns that fit on a screen or a page, if not all do."""
    ranks: bool = False
    needs_reference: bool = False


_RATES = "fnr fpr f1 localisation_error_px duplicates"
_TABLES: dict[TableName, _Kind] = {
    "leaderboard": _Kind(
        _leaderboard,
        "Leaderboard with 95% bootstrap intervals over micrographs",
        "rank name f1 f1_low f1_high precision recall average_precision meets_25_10 tied_with",
        ranks=True,
    ),
    "differences": _Kind(_differences, "Paired tests of F1, with Holm's correction", ranks=True),
    "matrix": _Kind(_matrix, "FNR / FPR in percent"),
    "pairs": _Kind(_pairs, "Each pair of sets", f"truth test {_RATES} meets_25_10"),
    "sets": _Kind(_sets, "Each set's mean and spread with the others as truth"),
    "micrographs": _Kind(
        _micrographs,
        "Each micrograph",
        f"name micrograph truth_picks test_picks {_RATES}",
        needs_reference=True,
    ),
    "curves": _Kind(_curves, "Precision-recall curves", needs_reference=True),
    "thresholds": _Kind(_thresholds, "Best score thresholds", needs_reference=True),
    "sweep": _Kind(_sweep, "Rates at other radii", needs_reference=True),
    "classes": _Kind(_classes, "Recall by class and by confidence", needs_reference=True),
    "reasons": _Kind(_reasons, "False positives by reason", needs_reference=True),
}
