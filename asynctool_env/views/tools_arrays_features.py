"""The features of the tool world's policy view. The wrapper and the batch environment both run this code.

Times are measured in units of the mean step duration, and weights against the mean of the open tasks, so the features
do not depend on an episode's scale. Estimates take every latency to be the expected one.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from asynctool_env.core.compiled import jit, subroutine
from asynctool_env.core.plan import DONE, READY, RUNNING
from asynctool_env.views.tools_arrays_layout import FIRST_START, NO_SERVICE, STEP_FEATURES, WAIT, WAIT_ONE_TICK

WIDTH = len(STEP_FEATURES)
NEVER = 1e30
END_OF_LIST = 2**32 - 1

# Working notes, made anew for each observation.
_STEP_NOTE = np.dtype(
    [
        ("remaining", "f8"),  # ticks, once it has started
        ("head", "f8"),  # ticks until its predecessors have returned
        ("queued_head", "f8"),  # the same, if tasks of higher priority go first on every service
        ("start", "f8"),  # the later of `head` and its service's next free slot
        ("queue", "f8"),  # ticks of work ahead of it on its service
        ("next_rival", "u4"),  # the unstarted steps of a service form a linked list
    ],
    align=True,
)
_TASK_NOTE = np.dtype(
    [
        ("rate", "f8"),  # 0 past the deadline
        ("work", "f8"),
        ("priority", "f8"),  # rate over work
        ("span", "f8"),  # ticks until its longest chain ends
        ("queued_span", "f8"),
        ("first_shown", "u4"),  # its rows are shown[first_shown:end_shown]
        ("end_shown", "u4"),
    ],
    align=True,
)
_SERVICE_NOTE = np.dtype([("opens", "f8"), ("load", "f8"), ("share", "f8"), ("first_rival", "u4")], align=True)


@subroutine
def _squash(value: float) -> float:
    """Bring a size into [0, 1), with 1 at one half."""
    return value / (1.0 + value)


@subroutine
def _survey(clock: Any, tasks: Any, steps: Any, notes: Any) -> int:
    """List the rows to show, add up the work, and rank the tasks that have any by priority. Return their number."""
    step_notes, task_notes, service_notes, shown, ranking = notes
    count = ranked = 0
    for place in range(clock.arrived):
        task, task_note = tasks[place], task_notes[place]
        if task.unfinished == 0:
            continue
        in_time, first, work = clock.time < task.deadline, count, 0.0
        for row in range(task.first_row, task.end_row):
            shown[np.uint64(count)] = row
            count += (steps[row].status == RUNNING) | (in_time & (steps[row].status != DONE))
        if count == first:
            continue
        task_note.first_shown, task_note.end_shown = first, count
        for index in range(task_note.first_shown, task_note.end_shown):
            step, note = steps[shown[index]], step_notes[shown[index]]
            remaining = np.float64(step.duration)
            if step.status == RUNNING:
                remaining = max(remaining - (clock.time - step.started), 1.0)
                service_note = service_notes[step.service]
                service_note.opens = min(service_note.opens, remaining)
                service_note.load += remaining * service_note.share
            note.remaining, note.head, note.queued_head = remaining, 0.0, 0.0
            work += remaining
        task_note.work, task_note.rate = work, task.rate if in_time else 0.0
        task_note.priority = task_note.rate / work
        rank = ranked
        while rank > 0 and task_notes[ranking[rank - 1]].priority < task_note.priority:
            ranking[rank] = ranking[rank - 1]
            rank -= 1
        ranking[rank] = place
        ranked += 1
    return ranked


@subroutine
def _project(task_note: Any, steps: Any, links: Any, notes: Any) -> None:
    """Estimate when a task's steps can start, behind the work of the tasks that were projected before it."""
    step_notes, _, service_notes, shown, _ = notes
    span = queued_span = 0.0
    for index in range(task_note.first_shown, task_note.end_shown):
        row = shown[index]
        step, note = steps[row], step_notes[row]
        start = queued_start = queue = 0.0
        if step.status != RUNNING:
            service_note = service_notes[step.service]
            start, queue = max(note.head, service_note.opens), service_note.load
            queued_start = max(note.queued_head, start, queue)
            service_note.load += note.remaining * service_note.share
            note.next_rival, service_note.first_rival = service_note.first_rival, row
        note.start, note.queue = start, queue
        end, queued_end = start + note.remaining, queued_start + note.remaining
        span, queued_span = max(span, end), max(queued_span, queued_end)
        for link in range(step.first_link, step.end_link):
            later = step_notes[links[link]]
            later.head, later.queued_head = max(later.head, end), max(later.queued_head, queued_end)
    task_note.span, task_note.queued_span = span, queued_span


@subroutine
def _rivalry(row: Any, slack: float, steps: Any, notes: Any) -> tuple[float, float, float]:
    """What it costs others that a step holds its service's last slot.

    Return the cost of all the delays, the most that letting one rival go first would gain, and when that one is ready.
    """
    step_notes, task_notes, service_notes, _, _ = notes
    remaining, own_rate = step_notes[row].remaining, task_notes[steps[row].task].rate
    blocking, regret, rival_start = 0.0, -NEVER, 0.0
    rival = service_notes[steps[row].service].first_rival
    while rival != END_OF_LIST:
        note, task_note = step_notes[rival], task_notes[steps[rival].task]
        rival_slack = task_note.span - steps[rival].tail - note.start
        harm = task_note.rate * max(remaining - note.head - rival_slack, 0.0)
        gain = harm - own_rate * max(note.head + note.remaining - slack, 0.0)
        if rival != row and note.head < remaining:
            blocking += harm
            if gain > regret:
                regret, rival_start = gain, note.head
        rival = note.next_rival
    return blocking, 0.0 if regret == -NEVER else regret, rival_start


@subroutine
def _describe(clock: Any, tasks: Any, steps: Any, services: Any, links: Any, notes: Any, out: Any) -> None:
    step_notes, task_notes, service_notes, shown, ranking = notes
    mask, clock_out, service_out, features, task_out = out
    for number in range(len(services)):
        note = service_notes[number]
        note.opens, note.load, note.first_rival = NEVER, 0.0, END_OF_LIST
        note.share = 1.0 / max(services[number].slots, 1)
    service_notes[NO_SERVICE].share = 0.0
    ranked = _survey(clock, tasks, steps, notes)
    unit = tasks[clock.arrived - 1].unit if clock.arrived else 1.0
    next_result = NEVER
    for number in range(len(services)):
        note = service_notes[number]
        next_result = min(next_result, note.opens)
        # A service can be full of the calls of other members of a team, which are not on this board.
        note.opens = 0.0 if services[number].free else unit if note.opens == NEVER else note.opens
    rates = weights = 0.0
    open_tasks = 0
    for rank in range(ranked):
        task_note = task_notes[ranking[rank]]
        _project(task_note, steps, links, notes)
        if task_note.rate:
            rates += task_note.rate
            weights += tasks[ranking[rank]].weight
            open_tasks += 1
    heaviest = 1.0
    for number in range(len(services)):
        heaviest = max(heaviest, service_notes[number].load)

    per_unit, per_heaviest = 1.0 / unit, 1.0 / heaviest
    per_rate, per_weight = (open_tasks / rates, open_tasks / weights) if open_tasks else (0.0, 0.0)
    per_priority = 1.0 / task_notes[ranking[0]].priority if open_tasks else 0.0
    clock_out[0] = 1.0 - clock.time / clock.limit
    clock_out[1] = clock.more_tasks
    clock_out[2] = per_unit
    clock_out[3] = _squash(0.25 * open_tasks)
    clock_out[4] = 0.0 if next_result == NEVER else _squash(next_result * per_unit)
    clock_out[5] = _squash(8.0 * unit * rates / weights) if open_tasks else 0.0

    for rank in range(ranked):
        task, task_note = tasks[ranking[rank]], task_notes[ranking[rank]]
        late, time_left = clock.time >= task.deadline, max(task.deadline - clock.time, 0)
        of_task = (
            np.float32(_squash(task_note.rate * per_rate)),
            np.float32(0.0 if late else _squash(task.weight * per_weight)),
            np.float32(_squash(task_note.work * per_unit / 4)),
            np.float32(_squash(task_note.span * per_unit / 4)),
            np.float32(_squash(task_note.queued_span * per_unit / 4)),
            np.float32(min(task_note.priority * per_priority, 1.0)),
            np.float32(_squash(0.5 * rank)),
            np.float32(task_note.span / (task_note.span + time_left)),
            np.float32(task_note.queued_span / (task_note.queued_span + time_left)),
        )
        for index in range(task_note.first_shown, task_note.end_shown):
            row = shown[index]
            step, note = steps[row], step_notes[row]
            free, load = services[step.service].free, service_notes[step.service].load
            running, ready = step.status == RUNNING, step.status == READY
            startable = ready & (free > 0)
            tail = note.remaining + step.tail - step.duration
            slack = max(task_note.span - note.start - tail, 0.0)
            elapsed = (clock.time - step.started) * running
            at = np.uint64(FIRST_START + 2 * row)
            mask[at], mask[at + np.uint64(1)] = startable, running
            task_out[row], service_out[row] = step.task + 1, step.service
            values = features[row]
            values[0], values[1], values[2], values[3] = startable, running, ready, late
            values[4] = _squash(step.duration * per_unit)
            values[5] = elapsed / (np.float64(step.duration) + elapsed)
            values[6] = _squash(note.start * per_unit)
            values[7] = _squash(tail * per_unit / 2)
            values[8] = _squash(slack * per_unit)
            values[9] = _squash(note.queue * per_unit / 2)
            values[10] = _squash(load * per_unit / 4)
            values[11] = load * per_heaviest
            if (running & (free == 0)) | (ready & (free == 1)):
                blocking, regret, rival_start = _rivalry(row, slack, steps, notes)
                regret *= 2 * per_rate * per_unit
                values[12] = _squash(blocking * per_rate * per_unit)
                values[13] = regret / (1.0 + abs(regret))
                values[14] = _squash(2 * rival_start * per_unit)
            for column in range(len(of_task)):
                values[15 + column] = of_task[column]


@jit
def describe(
    episodes: np.ndarray,
    clocks: np.ndarray,
    tasks: np.ndarray,
    steps: np.ndarray,
    services: np.ndarray,
    links: np.ndarray,
    masks: np.ndarray,
    clock_out: np.ndarray,
    service_out: np.ndarray,
    steps_out: np.ndarray,
    task_out: np.ndarray,
) -> None:
    """Write the observations of some `episodes` of a `Boards` into `blank_arrays`. One that has ended shows nothing."""
    notes = (
        np.empty(steps.shape[1], _STEP_NOTE),
        np.empty(tasks.shape[1], _TASK_NOTE),
        np.empty(services.shape[1], _SERVICE_NOTE),
        np.empty(steps.shape[1] + 1, np.uint32),
        np.empty(tasks.shape[1], np.uint32),
    )
    features = steps_out.reshape(len(steps_out), task_out.shape[1], WIDTH)
    _describe_all(
        episodes,
        (clocks, tasks, steps, services, links),
        notes,
        steps_out,
        (masks, clock_out, service_out, features, task_out),
    )


@subroutine
def _describe_all(episodes: Any, boards: Any, notes: Any, flat: Any, outs: Any) -> None:
    clocks, tasks, steps, services, links = boards
    masks, clock_out, service_out, features, task_out = outs
    for place in range(len(episodes)):
        at, values = episodes[place], flat[place]
        for column in range(len(values)):
            values[column] = 0.0
        masks[place, WAIT] = masks[place, WAIT_ONE_TICK] = 1
        if clocks[at].time < clocks[at].limit:
            out = masks[place], clock_out[place], service_out[place], features[place], task_out[place]
            _describe(clocks[at], tasks[at], steps[at], services[at], links[at], notes, out)
