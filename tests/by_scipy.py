"""Replays a schedule with SciPy from the manual's formulas. Only parameter values and the start are bifmech's."""

import heapq
import math
from bisect import bisect_right
from collections import namedtuple
from fractions import Fraction
from functools import cached_property
from itertools import count, pairwise

import numpy as np
from scipy.integrate import OdeSolution, solve_ivp
from scipy.optimize import brentq, minimize_scalar
from scipy.special import entr, expit, logit

ACCURACY = {"rtol": 1e-11, "atol": 1e-12}
INTEGRAL_ACCURACY = {"rtol": 1e-9, "atol": 1e-11}
ROUNDING = 1e-6  # of an interval between doses
SAME_TIME = 1e-12  # relative
PURE = 1e3  # a logit whose share is exactly 0 or 1
AT_REST = 1e-8  # the most that a settled logit moves
WASHOUT = 40  # half-lives
FOR_EVER = 30  # discount rate times time, beyond which nothing counts
MAX_DOUBLINGS = 30
RESPONSE_LEFT = 0.1
SIDES = ("row", "column")

Row = namedtuple("Row", "start end levers")
Lever = namedtuple("Lever", "baseline low high")
Piece = namedtuple("Piece", "start end levels amounts logits")


def payoffs(row, column, x, y):
    """Each side's expected payoff, from tables that are [row action][column action]."""
    chances = np.outer([x, 1 - x], [y, 1 - y])
    return np.array([(chances * row).sum(), (chances * column).sum()])


def gains(row, column, x, y):
    """How much better each side's first action pays."""
    row_gain = y * (row[0][0] - row[1][0]) + (1 - y) * (row[0][1] - row[1][1])
    column_gain = x * (column[0][0] - column[0][1]) + (1 - x) * (column[1][0] - column[1][1])
    return np.array([row_gain, column_gain])


def both_sides(levels, instrument):
    return np.array([levels.get(f"{instrument}_{side}", 0.0) for side in SIDES])


class Economy:
    """Two sides that learn from their payoffs after tax. A subsidy is taxed like any payoff."""

    sign = 1  # more welfare is better

    def __init__(self, domain, row, column, rebate, trial_cost):
        self.domain = domain
        self.row = row
        self.column = column
        self.rebate = rebate
        self.trial_cost = np.array(trial_cost)
        self.temperature = np.array(domain.base_temperature)
        self.rate = np.array(domain.learning_rate)
        self.drugs = {}
        self.levers = {}

    def slope(self, logits, levels):
        kept = 1 - both_sides(levels, "tax")
        reward = gains(self.row, self.column, *expit(logits)) + both_sides(levels, "subsidy")
        temperature = self.temperature + both_sides(levels, "trial")
        return self.rate * (kept * reward / temperature - logits)

    def flows(self, x, y, levels):
        """Each side's payoff before tax, the subsidy that it gets, and what its trial costs."""
        earned = payoffs(self.row, self.column, x, y)
        subsidies = both_sides(levels, "subsidy") * [x, y]
        trials = both_sides(levels, "trial") * self.trial_cost
        return earned, subsidies, trials

    def variety(self, x, y):
        if getattr(self.domain, "noise", "error") == "error":
            return np.zeros(2)
        shares = np.array([x, y])
        return self.temperature * (entr(shares) + entr(1 - shares))

    def welfare(self, x, y, levels):
        return (payoffs(self.row, self.column, x, y) + self.variety(x, y)).sum()

    def parties(self, x, y, levels):
        """What the row, the column and the treasury get. The cost of funds comes out of any rebate."""
        earned, subsidies, trials = self.flows(x, y, levels)
        taxes = both_sides(levels, "tax") * (earned + subsidies)
        left = taxes - self.domain.cost_of_funds * np.abs(taxes)
        rebates = {"payer": left, "equal": np.full(2, left.mean()), "none": np.zeros(2)}[self.rebate]
        transfers = subsidies + rebates - taxes
        waste = self.domain.cost_of_funds * np.abs([taxes, subsidies, trials]).sum()
        sides = earned + self.variety(x, y) + transfers
        treasury = -transfers.sum() - trials.sum() - waste
        return np.append(sides, treasury)

    def money(self, x, y, levels):
        earned, subsidies, trials = self.flows(x, y, levels)
        baseline = {name: lever.baseline for name, lever in self.levers.items()}
        extra_rates = both_sides(levels, "tax") - both_sides(baseline, "tax")
        return np.abs([extra_rates * (earned + subsidies), subsidies, trials]).sum()


def taxation(domain):
    economy = Economy(domain, domain.row, domain.column, domain.rebate, trial_cost=(0, 0))
    for index, side in enumerate(SIDES):
        lever = Lever(domain.baseline_rate[index], domain.min_rate[index], domain.max_rate[index])
        economy.levers[f"tax_{side}"] = lever
    return economy


def adoption(domain):
    alone = np.subtract(domain.standalone_value, domain.switching_cost)
    together = alone + domain.network_benefit
    row = [[together[0], alone[0]], [0, domain.incumbent_benefit[0]]]
    column = [[together[1], 0], [alone[1], domain.incumbent_benefit[1]]]
    economy = Economy(domain, row, column, "none", domain.trial_cost)
    for instrument, caps in (("subsidy", domain.max_subsidy), ("trial", domain.max_trial), ("tax", domain.max_rate)):
        for side, cap in zip(SIDES, caps, strict=True):
            economy.levers[f"{instrument}_{side}"] = Lever(0.0, 0.0, cap)
    return economy


class Tumour:
    """Hypoxic and oxygenated cells under selection. A drug's level here is the amount in the body."""

    sign = -1  # less ATP is better

    def __init__(self, domain):
        self.domain = domain
        self.rate = np.array(domain.selection_rate)
        self.drugs = domain.drugs
        self.levers = {name: Lever(0.0, 0.0, drug.max_dose) for name, drug in domain.drugs.items()}
        self.levers |= {name: Lever(0.0, 0.0, agent.max_intensity) for name, agent in domain.exposures.items()}

    def effects(self, levels):
        for name, agent in self.domain.exposures.items():
            yield agent.acts_on, levels[name]
        for name, drug in self.drugs.items():
            bound = (levels[name] / drug.volume / drug.ec50) ** drug.hill
            yield drug.acts_on, drug.effect * bound / (1 + bound)

    def game(self, levels):
        values = {name: getattr(self.domain, name) for name in ("G_h", "G_o", "L", "T_h", "T_o")}
        for targets, effect in self.effects(levels):
            for name in targets:
                if name in ("T_h", "T_o"):
                    values[name] += effect
                else:
                    values[name] *= 1 - effect
        row = [[values["G_h"] / 2, values["G_h"]], [0, 0]]
        column = [[values["G_o"] / 2, values["L"]], [values["G_o"], 0]]
        return row, column, (values["T_h"], values["T_o"])

    def slope(self, logits, levels):
        row, column, temperatures = self.game(levels)
        return self.rate * (gains(row, column, *expit(logits)) - logits * temperatures)

    def welfare(self, x, y, levels):
        row, column, _ = self.game(levels)
        hypoxic, oxygenated = payoffs(row, column, x, y)
        from_lactate = x * (1 - y) * column[0][1]
        measures = {"tumour-atp": hypoxic + oxygenated, "hypoxic-atp": hypoxic, "lactate-use": from_lactate}
        return measures[self.domain.minimise]

    def parties(self, x, y, levels):
        """The patient is the only party."""
        return np.array([self.sign * self.welfare(x, y, levels)])

    def money(self, x, y, levels):
        return 0.0


MODELS = {"taxation": taxation, "technology-adoption": adoption, "cancer-metabolism": Tumour}


def courses(rows, name, interval):
    """A drug's (start, end, dose), with adjacent rows of one dose joined so that it keeps its rhythm."""
    joined = []
    for row in rows:
        start = row.start
        dose = row.levers.get(name, 0)
        if joined and joined[-1][2] == dose and start - joined[-1][1] <= ROUNDING * interval:
            start = joined.pop()[0]
        joined.append((start, row.end, dose))
    return [course for course in joined if course[2] > 0]


def common_period(intervals):
    fractions = [Fraction(interval).limit_denominator(100_000) for interval in intervals]
    numerator = math.lcm(*(fraction.numerator for fraction in fractions))
    denominator = math.gcd(*(fraction.denominator for fraction in fractions))
    return numerator / denominator


def lasting_from(margin, times):
    """The solved time from which `margin(time)` stays positive, or None if it is not so at the last of `times`."""
    if margin(times[-1]) <= 0:
        return None
    for later, earlier in pairwise(reversed(times)):
        if margin(earlier) <= 0:
            return brentq(margin, earlier, later)
    return 0.0


class Replay:
    """One run of a schedule, integrated as far as it is asked about.

    `factors` scales levers' distances from baseline, and `held` keeps the last step's levels for ever.
    """

    def __init__(self, study, schedule, factors=None, held=False):
        self.study = study
        self.model = MODELS[study.domain.name](study.domain)
        self.horizon = study.settings.horizon
        self.discount_rate = study.settings.discount_rate
        self.factors = factors or {}
        self.rows = [Row(step.start, step.end, step.levers) for step in schedule]
        self.rows.sort(key=lambda row: row.start)
        if held and self.rows:
            self.rows[-1] = self.rows[-1]._replace(end=math.inf)
        self.edges = sorted({0.0, *(time for row in self.rows for time in (row.start, row.end))} - {math.inf})

        start = logit(study.simulate().to_dict()["start"])
        self._moves = np.isfinite(start)  # a pure share stays pure
        self._pieces = []
        self._upcoming = self._solve(np.clip(start, -PURE, PURE))

    def at(self, time):
        x, y = expit(self._logits(time))
        return float(x), float(y)

    def welfare(self, time):
        """Before the cost of trials and of funds. For a tumour it is the measure that therapy wants low."""
        return float(self.model.welfare(*self._state(time)))

    def doses(self, name):
        """Each (time, dose) of a drug, in order. There is no last one if the drug is held."""
        interval = self.model.drugs[name].interval
        for start, end, dose in courses(self.rows, name, interval):
            for number in count():
                time = start + number * interval
                if time >= end - ROUNDING * interval:
                    break
                yield time, self._scaled(name, dose)

    def rest(self):
        """The final state. Under a held drug it is one point of the final cycle."""
        return self.at(self._settled)

    def arrival(self, target, tolerance):
        def room(time):
            return tolerance - np.abs(np.subtract(self.at(time), target)).max()

        return self._for_good(room)

    def first_reaching(self, side, share):
        def excess(time):
            return self.at(time)[side] - share

        if excess(0) >= 0:
            return 0.0
        for earlier, later in pairwise(self._grid(self._settled)):
            if excess(later) >= 0:
                return brentq(excess, earlier, later)
        return None

    def net_present_value(self, until=math.inf):
        """Against doing nothing. Positive is better, for a tumour too."""
        return float(self._gains(min(until, self._appraisal_end)).sum())

    def parties(self):
        return self._gains(self._appraisal_end).tolist()

    def payback(self):
        return lasting_from(self.net_present_value, self._grid(self._appraisal_end))

    def money(self):
        spent = self._integral(lambda time: [self.model.money(*self._state(time))], 0, self.horizon)
        return float(spent(self.horizon)[0])

    def relapse(self):
        """None if there is no response, or if a tenth of it lasts."""

        def response(time):
            return self.model.sign * (self.welfare(time) - self._nothing.welfare(time))

        times = self._grid(self._settled)
        responses = [response(time) for time in times]
        peak = np.argmax(responses)
        around = times[max(peak - 1, 0)], times[min(peak + 1, len(times) - 1)]
        refined = minimize_scalar(lambda time: -response(time), bounds=around, method="bounded")
        best = max(responses[peak], -refined.fun)
        if best <= 0:
            return None
        return self._for_good(lambda time: RESPONSE_LEFT * best - response(time))

    def final_mean(self):
        """The mean (x, y, welfare) over the final cycle, which is a point unless a drug is held."""
        start = self._settled
        end = start + self._period
        total = self._integral(lambda time: [*self.at(time), self.welfare(time)], start, end)
        return tuple((total(end) / self._period).tolist())

    def _scaled(self, name, level):
        if name not in self.factors:
            return level
        baseline, low, high = self.model.levers[name]
        scaled = baseline + self.factors[name] * (level - baseline)
        return min(max(scaled, low), high)

    def _levels(self, time):
        given = next((row.levers for row in self.rows if row.start <= time < row.end), {})
        return {name: self._scaled(name, given.get(name, lever.baseline)) for name, lever in self.model.levers.items()}

    def _left(self, amounts, elapsed):
        return {name: amount * 0.5 ** (elapsed / self.model.drugs[name].half_life) for name, amount in amounts.items()}

    def _restarts(self):
        """Every (time, drug or None, dose) at which SciPy starts afresh, without end."""

        def dosing(name):
            return ((time, name, dose) for time, dose in self.doses(name))

        edges = ((time, None, 0) for time in self.edges)
        milestones = ((self.horizon * 2**doublings, None, 0) for doublings in count())
        return heapq.merge(edges, milestones, *map(dosing, self.model.drugs), key=lambda restart: restart[0])

    def _solve(self, logits):
        def slope(time, logits, start, levels, amounts):
            return self._moves * self.model.slope(logits, levels | self._left(amounts, time - start))

        start = 0.0
        amounts = dict.fromkeys(self.model.drugs, 0.0)
        for end, drug, dose in self._restarts():
            if end - start > SAME_TIME * end:
                levels = self._levels((start + end) / 2)
                arguments = start, levels, amounts
                run = solve_ivp(slope, (start, end), logits, "LSODA", dense_output=True, args=arguments, **ACCURACY)
                assert run.success, run.message
                yield Piece(start, end, levels, amounts, run.sol)
                logits = run.y[:, -1]
                amounts = self._left(amounts, end - start)
                start = end
            if drug is not None:
                amounts[drug] += dose

    def _piece(self, time):
        while not self._pieces or self._pieces[-1].end <= time:
            self._pieces.append(next(self._upcoming))
        return self._pieces[bisect_right(self._pieces, time, key=lambda piece: piece.end)]

    def _logits(self, time):
        return self._piece(time).logits(time)

    def _state(self, time):
        """The shares, and the levels with each drug's amount in the body in place of its dose."""
        piece = self._piece(time)
        x, y = expit(piece.logits(time))
        return x, y, piece.levels | self._left(piece.amounts, time - piece.start)

    def _pieces_between(self, start, end):
        self._piece(end)
        return [piece for piece in self._pieces if piece.end > start and piece.start < end]

    def _grid(self, end):
        """The solver's own steps, which are short wherever anything happens."""
        times = np.unique(np.concatenate([piece.logits.ts for piece in self._pieces_between(0, end)]))
        return [*times[times < end].tolist(), end]

    def _integral(self, flow, start, end):
        """The integral of the vector `flow(time)` from `start`, as a function of its upper limit."""

        def slope(time, _, last):
            return flow(min(time, last))

        total = np.zeros(len(flow(start)))
        times = [start]
        interpolants = []
        for piece in self._pieces_between(start, end):
            span = max(piece.start, start), min(piece.end, end)
            last = math.nextafter(span[1], 0)  # the end itself has the next piece's levels
            run = solve_ivp(slope, span, total, "DOP853", dense_output=True, args=(last,), **INTEGRAL_ACCURACY)
            assert run.success, run.message
            total = run.y[:, -1]
            times.extend(run.sol.ts[1:])
            interpolants.extend(run.sol.interpolants)
        return OdeSolution(times, interpolants)

    def _for_good(self, margin):
        """The time from which `margin(time)` stays positive, through the whole of the final cycle too."""
        since = lasting_from(margin, self._grid(self._settled + self._period))
        return None if since is None or since > self._settled else since

    @cached_property
    def _nothing(self):
        return Replay(self.study, [])

    @cached_property
    def _appraisal_end(self):
        return FOR_EVER / self.discount_rate if self.discount_rate else self.horizon

    @cached_property
    def _gains(self):
        """Each party's discounted gain so far, as a function of time."""

        def gain(time):
            with_schedule = self.model.parties(*self._state(time))
            without = self.model.parties(*self._nothing._state(time))
            return math.exp(-self.discount_rate * time) * (with_schedule - without)

        return self._integral(gain, 0, self._appraisal_end)

    @cached_property
    def _period(self):
        """The period of the drugs that are held. With none, any time will do."""
        final = self._levels(self.edges[-1])
        intervals = [drug.interval for name, drug in self.model.drugs.items() if final[name] > 0]
        return common_period(intervals) if intervals else 1.0

    @cached_property
    def _settled(self):
        """A time by which the state has stopped changing from one period to the next."""
        washouts = [WASHOUT * drug.half_life / min(drug.hill, 1) for drug in self.model.drugs.values()]
        time = self.edges[-1] + max(washouts, default=0)
        wait = self._period * math.ceil(1 / self.model.rate.min() / self._period)
        for _ in range(MAX_DOUBLINGS):
            moved = np.abs(self._logits(time + wait) - self._logits(time)).max()
            time += wait
            if moved < AT_REST:
                return time
            wait *= 2
        raise AssertionError("the run does not settle")


def cycle_mean(study, levels):
    """The mean (x, y, welfare) on the periodic orbit that these levels, kept up for ever, lead to from the start."""
    return Replay(study, [Row(0.0, math.inf, levels)]).final_mean()
