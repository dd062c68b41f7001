"""The reports of several candidates, ranked, as a mapping and as a table that people read."""

from typing import Any, Self

from crm._display import Line, html_lines, html_table, plain_lines, plain_table
from crm._results import Report


def is_baseline(report: Report) -> bool:
    """Its gain is then exactly zero, and an interval for that would only puzzle a reader."""
    return report.candidate == report.baseline


class Comparison(dict[str, Report]):
    """Each candidate's :class:`Report` by name, from the best estimate to the worst.

    Print it for a table. The order is only an estimate, unless the intervals do not overlap.
    """

    @classmethod
    def ranked(cls, reports: dict[str, Report]) -> Self:
        def rank(name: str) -> float:
            estimate, sign = reports[name].best_estimate, 1 if reports[name].units.costs else -1
            return float("inf") if estimate is None or reports[name].withdrawn else sign * estimate

        return cls({name: reports[name] for name in sorted(reports, key=rank)})

    def to_dict(self) -> dict[str, dict[str, Any]]:
        """Each report's ``to_dict``, in the same order. ``--json`` prints this."""
        return {str(name): report.to_dict() for name, report in self.items()}

    def __repr__(self) -> str:
        return f"{plain_table(self._table())}\n\n{plain_lines(self._lines())}"

    def _repr_html_(self) -> str:
        return html_table(self._table()) + html_lines(self._lines())

    def _table(self) -> list[list[str]]:
        mean = f"Mean {next(iter(self.values())).units.name}"
        rows = [["Candidate", "Estimate", mean, "Gain", "Verdict"]]
        for name, r in self.items():
            estimate = "none" if r.best_estimate is None else r.units.text(r.best_estimate)
            gain = [r.ends(r.gain_lower, r.gain_upper or 0, "to"), r.verdict]
            found = [
                r.ends(r.lower, r.upper, "to"),
                *(["", "baseline"] if is_baseline(r) else gain),
            ]
            rows.append([str(name), estimate, *(["none"] * 3 if r.withdrawn else found)])
        return rows

    def _lines(self) -> list[Line]:
        (name, first), *others = self.items()
        lines = [("Baseline", first.baseline), ("Guarantee", f"every interval, {first.confidence}")]
        if others:
            clear = not any(each.withdrawn for each in self.values()) and all(
                first.upper < each.lower if first.units.costs else first.lower > each.upper
                for _, each in others
            )
            shown = "is better than every other" if clear else "is not shown to beat every other"
            lines.append(("Ranking", f"{name!r} has the best estimate, and {shown} candidate"))
        whose: dict[str, list[str]] = {}
        for name, report in self.items():
            for text in report.warnings:
                whose.setdefault(text, []).append(repr(name))
        warnings = [
            text if len(names) == len(self) else f"For {', '.join(names)}: {text}"
            for text, names in whose.items()
        ]
        return first.framed(lines, warnings)
