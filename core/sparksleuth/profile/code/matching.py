"""Pairs the log's actions with the source's, by what each names and by their order.

Each pairing has a cost, and so has each move from one action's site to the next one's. A site is
a candidate if some pairing of the whole run through it costs hardly more than the cheapest.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from sparksleuth.cancellation import checking_cancel
from sparksleuth.model.tasks import Floats
from sparksleuth.profile.code.sites import Program, Site
from sparksleuth.profile.code.spark_calls import Builds, logs_one_query, words_of

# Costs, in units of one name that the plan has and the site lacks.
_JUMP = 4.0
"""To a site that the order of the code does not lead to."""
_SKIP = 1.0
"""Past an action that should have been logged."""
_REPEAT = 0.5
_WORST_FIT = 7.0
_NO_SITE = 5.0
_OTHER_PROGRAM = 2.0
_UNREACHED = 0.75
_MISSING_OPERATOR = 1.5
_UNUSED_WORD = 0.25
_MOST_FOR_UNUSED_WORDS = 1.5
"""The optimiser drops columns, so a plan can lack many of its site's words."""
_SAME_TARGET = 3.0
_OTHER_THREAD = 1.5
_MOST_MISFITS = 1 / 3
_FEW = 10
_TIE = 0.45
_MAX_CANDIDATES = 150
_ALWAYS_IN_THE_PLAN = frozenset((Builds.JOIN, Builds.UNION, Builds.GENERATE))
_ONLY_IF_ASKED_FOR = _ALWAYS_IN_THE_PLAN | {Builds.WINDOW, Builds.PYTHON}


class LoggedAction(NamedTuple):
    methods: tuple[str, ...]
    """PySpark's, one of which was called."""
    words: frozenset[str]
    operators: Counter[Builds]
    target: str
    """The path or table that it wrote, or empty."""
    shows_paths: bool
    """It read files, and Spark has cut none of their paths short."""
    logged_sites: Sequence[Site] | None = None
    """Those on the line that the log gives."""


class _Options(NamedTuple):
    """For one action. The last cost is that of pairing it with no site."""

    sites: tuple[Site, ...]
    costs: Floats
    is_backed: bool
    """More than the method and the order speak for a site."""


def match(
    actions: Sequence[LoggedAction], programs: Sequence[Program], app_names: set[str]
) -> list[list[Site]]:
    """For each action, the sites that fit it about equally well, best first."""
    named = {program for program in programs if _is_named(program, app_names)}
    by_method: dict[str, list[Site]] = {}
    for program in programs:
        for site in program.sites:
            by_method.setdefault(site.method, []).append(site)
    options = [_options_of(action, by_method, named) for action in checking_cancel(actions)]
    if len(programs) > 1 and not named and not any(each.is_backed for each in options):
        return [[] for _ in actions]
    # An action that nothing fits must not break the order of its neighbours.
    places = [place for place, each in enumerate(options) if each.sites]
    found: list[list[Site]] = [[] for _ in actions]
    order = _Order(programs)
    totals = order.cheapest_through([options[place] for place in places])
    for place, costs in zip(places, totals, strict=True):
        close = [int(each) for each in costs.argsort(kind="stable") if costs[each] <= _TIE]
        sites = options[place].sites
        if len(sites) not in close:
            found[place] = [sites[each] for each in close]
    if _misfit_share(actions, found, order) <= _MOST_MISFITS:
        return found
    # It is other code, or has changed much. Then the method and the order prove nothing.
    return [
        [site for site in sites if action.logged_sites or _has_target(action, site)]
        for action, sites in zip(actions, found, strict=True)
    ]


def _misfit_share(
    actions: Sequence[LoggedAction], found: Sequence[Sequence[Site]], order: "_Order"
) -> float:
    """Of the plain actions, those with no site, out of order or with other operators."""
    misfits: list[bool] = []
    before: Sequence[Site] = ()
    for action, sites in zip(actions, found, strict=True):
        if sites and action.words:
            moves = (order.move(a, b) for a in before[:_FEW] for b in sites[:_FEW])
            is_unlike = _has_other_operators(action, sites[0])
            misfits.append(is_unlike or min(moves, default=0) >= _JUMP - _REPEAT)
        elif action.words and any(map(logs_one_query, action.methods)):
            misfits.append(True)
        before = sites or before
    return sum(misfits) / max(len(misfits), 1)


def _has_other_operators(action: LoggedAction, site: Site) -> bool:
    """Not said of a site whose data comes from where we cannot see, such as a SQL file."""
    if action.logged_sites or _has_target(action, site):
        return False
    has_scan = any(step.builds is Builds.SCAN for step in site.steps)
    return has_scan and _operator_fit(action, site) < 0


def _has_target(action: LoggedAction, site: Site) -> bool:
    own = words_of(site.target)
    return bool(own) and own <= words_of(action.target)


def _is_named(program: Program | None, app_names: set[str]) -> bool:
    if program is None:
        return False
    return not app_names.isdisjoint(program.names) or _is_named(program.parent, app_names)


def _options_of(
    action: LoggedAction, by_method: dict[str, list[Site]], named: set[Program]
) -> _Options:
    sites = action.logged_sites
    if sites is None:
        of_method = (site for method in action.methods for site in by_method.get(method, ()))
        sites = [
            site
            for site in of_method
            if _may_write(site, action.target) and _may_read(site, action)
        ]
    if not sites:
        return _Options((), np.zeros(1), is_backed=False)
    fits = np.array([_fit(action, site) for site in sites])
    costs = np.minimum(fits.max() - fits, _WORST_FIT)
    costs += [
        _OTHER_PROGRAM * bool(named and site.program not in named)
        + _UNREACHED * (not site.program.is_reached)
        for site in sites
    ]
    kept = np.sort(costs.argsort(kind="stable")[:_MAX_CANDIDATES])
    is_backed = bool(action.logged_sites) or any(len(action.words & s.words) >= 2 for s in sites)
    # The worse the best site fits, the likelier it is that the code is not in the folder.
    no_site = np.inf if action.logged_sites else _NO_SITE + 2 * min(fits.max(), 0)
    return _Options(tuple(sites[each] for each in kept), np.r_[costs[kept], no_site], is_backed)


def _may_write(site: Site, target: str) -> bool:
    name = site.target.rstrip("/").rpartition("/")[2].rpartition(".")[2].lower()
    return not target or name in target.lower()


def _may_read(site: Site, action: LoggedAction) -> bool:
    """Not if the source spells out all that it reads, and the plan has none of it."""
    scans = [step for step in site.steps if step.builds is Builds.SCAN]
    if not (scans and action.shows_paths):
        return True
    return any(step.method == "sql" or step.input_words <= action.words for step in scans)


def _fit(action: LoggedAction, site: Site) -> float:
    if not action.words:
        return 0.0
    shared = len(action.words & site.words)
    fit = shared - min(_UNUSED_WORD * (len(site.words) - shared), _MOST_FOR_UNUSED_WORDS)
    return fit + _SAME_TARGET * _has_target(action, site) + _operator_fit(action, site)


def _operator_fit(action: LoggedAction, site: Site) -> float:
    fit = 0.0
    built = Counter(step.builds for step in site.steps)
    for builds in _ONLY_IF_ASKED_FOR:
        if action.operators[builds] and built[builds]:
            fit += 1
        elif action.operators[builds] or (built[builds] and builds in _ALWAYS_IN_THE_PLAN):
            fit -= _MISSING_OPERATOR
    return fit - 0.5 * min(abs(action.operators[Builds.JOIN] - built[Builds.JOIN]), 2)


class _Order:
    def __init__(self, programs: Sequence[Program]) -> None:
        self._places: dict[Site, tuple[int, float, float]] = {}
        """Its index in its program, and the cost of skipping to its start and to its end."""
        for program in programs:
            skipped = 0.0
            for index, site in enumerate(program.sites):
                cost = _SKIP * _chance_of_being_logged(site)
                self._places[site] = index, skipped, skipped + cost
                skipped += cost
        self._moves = cache(self._move_costs)

    def cheapest_through(self, options: Sequence[_Options]) -> Iterator[Floats]:
        """For each option, how much more than the cheapest pairing one through it costs."""
        if not options:
            return
        starts = [min(self._places[site][1], _JUMP / 2) for site in options[0].sites]
        forward = [options[0].costs + np.r_[starts, 0]]
        for before, after in checking_cancel(pairwise(options)):
            moves = self._moves(before.sites, after.sites)
            forward.append((forward[-1][:, None] + moves).min(axis=0) + after.costs)
        backward = [np.r_[[self._end_cost(site) for site in options[-1].sites], 0]]
        for after, before in checking_cancel(pairwise(reversed(options))):
            moves = self._moves(before.sites, after.sites)
            backward.append((moves + backward[-1] + after.costs).min(axis=1))
        for first, rest in zip(forward, reversed(backward), strict=True):
            yield first + rest - (first + rest).min()

    def _end_cost(self, site: Site) -> float:
        """Small, since a run can fail or its log can be cut."""
        left = self._places[site.program.sites[-1]][2] - self._places[site][2]
        return min(left / 2, _SKIP)

    def _move_costs(self, befores: tuple[Site, ...], afters: tuple[Site, ...]) -> Floats:
        costs = np.full((len(befores) + 1, len(afters) + 1), _JUMP / 2)
        costs[:-1, :-1] = [[self.move(before, after) for after in afters] for before in befores]
        costs[-1, -1] = 0
        return costs

    def move(self, before: Site, after: Site) -> float:
        (start, _, left), (end, reached, _) = self._places[before], self._places[after]
        if before.program is not after.program:
            return _OTHER_THREAD if before.program.parent or after.program.parent else _JUMP
        if start < end:
            return min(reached - left, _JUMP - _REPEAT)
        if before.loops & after.loops or (before is after and not before.logs_one_query):
            return _REPEAT
        return _JUMP


def _chance_of_being_logged(site: Site) -> float:
    """A read with a schema starts no job, and nor do many statements."""
    return (1.0 if site.logs_one_query else 0.5) * (0.2 if site.is_conditional else 1.0)
