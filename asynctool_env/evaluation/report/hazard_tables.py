"""The tables that set episodes with hazards against their clean twins."""

from __future__ import annotations

from asynctool_env.evaluation.report.breakdowns import shared_episodes
from asynctool_env.evaluation.report.comparison import Comparison, Condition
from asynctool_env.evaluation.report.table import AGENT, CONDITION, EPISODES, Column, Row, Table
from asynctool_env.evaluation.results import METRIC, TAG, Results
from asynctool_env.evaluation.statistics import paired, share_difference

_FAULTS = f"{METRIC}faults"


def by_type(comparison: Comparison) -> Table:
    caption = (
        "Success with hazards and, where the agent also ran with hazards none, on the clean twins of the same "
        "episodes, with a 95% interval for the difference. A fault fires only if the agent gets as far as the call "
        "that it sits on. Extra calls and ticks are over the episodes solved both ways."
    )
    return Table("hazards", "By hazard type", caption, _rows(comparison, "hazard", Column("Hazard"), overall=True))


def by_workflow(comparison: Comparison) -> Table:
    rows = _rows(comparison, "workflow", Column("Workflow"))
    return Table("workflows", "Hazards by workflow", "The same figures by the shape of the task's plan.", rows)


def by_form(comparison: Comparison) -> Table:
    rows = _rows(comparison, "form", Column("Form"))
    return Table("forms", "Hazards by form", "The same figures by the form that a hazard takes.", rows, folded=True)


def hints(comparison: Comparison) -> Table:
    rows: list[Row] = []
    for condition, title, hinted in comparison.entries():
        if condition.overrides.get("hints", "none") == "none" or not _has_hazards(condition):
            continue
        others = {name: value for name, value in condition.overrides.items() if name != "hints"}
        unhinted = [each for each in comparison.conditions if each.overrides in (others, {**others, "hints": "none"})]
        if plain := next((each.agents[title] for each in unhinted if each.agents.get(title)), None):
            clean = _clean_twin(comparison, condition, title)
            shared = shared_episodes([hinted, plain, clean or plain])
            with_hints, without = (results.on(shared).mean("success") for results in (hinted, plain))
            ceiling = clean.on(shared).mean("success") if clean else None
            rows.append(
                {
                    CONDITION: condition.title,
                    AGENT: title,
                    EPISODES: len(shared),
                    Column("Clean", "percent", "Success"): ceiling,
                    Column("No hints", "percent", "Success"): without,
                    Column("With hints", "percent", "Success"): with_hints,
                    Column("Gap recovered", "percent"): _recovered(ceiling, without, with_hints),
                }
            )
    caption = (
        "The share of the gap recovered is (with hints - no hints) / (clean - no hints), on the episodes played all "
        "three ways. Where hazards cost nothing there is no gap."
    )
    return Table("hints", "What hints recover", caption, rows)


def _recovered(clean: float | None, without: float | None, with_hints: float | None) -> float | None:
    if clean is None or without is None or with_hints is None or clean <= without:
        return None
    return (with_hints - without) / (clean - without)


def _has_hazards(condition: Condition) -> bool:
    if "hazards" in condition.overrides:
        return condition.overrides["hazards"] != "none"
    entries = condition.agents.values()
    return any(results.total(_FAULTS) or results.counts(f"{TAG}hazard").keys() - {"none"} for results in entries)


def _clean_twin(comparison: Comparison, condition: Condition, title: str) -> Results | None:
    for other in comparison.conditions:
        same_latency = other.overrides.get("latency") == condition.overrides.get("latency")
        if same_latency and other.agents.get(title) and not _has_hazards(other):
            return other.agents[title]
    return None


def _rows(comparison: Comparison, tag: str, column: Column, overall: bool = False) -> list[Row]:
    rows: list[Row] = []
    for condition, title, results in comparison.entries():
        if not (len(results) and _has_hazards(condition)):
            continue
        clean = _clean_twin(comparison, condition, title)
        results = results.on(clean.episodes) if clean else results
        groups = {value: group for (value,), group in results.groups(TAG + tag) if value}
        for value, group in {**({"all": results} if overall else {}), **groups}.items():
            rows.append({CONDITION: condition.title, AGENT: title, column: value, **_figures(group, clean)})
    return rows


def _figures(hazardous: Results, clean: Results | None) -> Row:
    def extra(name: str) -> float | None:
        if clean is None:
            return None
        ours, theirs = paired(
            hazardous.where(hazardous["success"] == 1), clean.where(clean["success"] == 1), METRIC + name
        )
        return float((ours - theirs).mean()) if len(ours) else None

    fired = hazardous[_FAULTS] > 0
    with_hazards, without = paired(hazardous, clean or hazardous, "success")
    return {
        EPISODES: len(hazardous.episodes),
        Column("Clean", "percent", "Success"): clean.on(hazardous.episodes).mean("success") if clean else None,
        Column("Hazards", "percent", "Success", shaded=True): hazardous.mean("success"),
        Column("Difference", "points", "Success"): share_difference(with_hazards - without) if clean else None,
        Column("Episodes", "percent", "A fault fired"): hazardous.with_column("fired", fired.astype(float)).mean(
            "fired"
        ),
        Column("Success", "percent", "A fault fired"): hazardous.where(fired).mean("success"),
        Column("Calls", "change", "Extra"): extra("calls"),
        Column("Ticks", "change", "Extra"): extra("makespan"),
    }
