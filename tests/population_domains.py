"""Domains of several shapes, as a user's plugin would write them, and a replay of any of them by SciPy."""

from itertools import pairwise
from pathlib import Path

import numpy as np
from scipy.integrate import solve_ivp

import bifmech
from bifmech import Lever, Play, Stock, parameter


class Commons(bifmech.PopulationDomain):
    """Fishers who restrain themselves only while enough others do and there are fish to protect."""

    name = "commons"
    monotone = True
    temperature: float = parameter(0.25, "How noisily fishers choose", above=0)
    max_fine: float = parameter(1, "The largest fine", at_least=0)

    def levers(self):
        return [Lever("fine", high=self.max_fine)]

    def populations(self):
        return {"fishers": ["restrain", "overfish"]}

    def stocks(self):
        return [Stock("fish", low=0, high=1)]

    def dynamics(self, level, state):
        restrain, overfish = state["fishers"]
        fish = state["fish"]
        payoffs = [fish * (3 * restrain - 1) - 0.5 * overfish, -level["fine"]]
        return {
            "fishers": Play(payoffs, temperature=self.temperature, speed=1 / self.temperature),
            "fish": fish * (0.5 * (1 - fish) - 0.45 * overfish - 0.05),
        }

    def welfare(self, level, state):
        return state["fish"]


class Market(bifmech.PopulationDomain):
    """One market with three technologies."""

    name = "market"
    monotone = True
    payoffs: tuple[tuple[float, ...], ...] = parameter([[10, 5, -4], [4, 7, 2], [0, 2, 6]], "[own][other]")
    max_electric: float = parameter(3, "The largest subsidy on electric", at_least=0)
    max_hybrid: float = parameter(3, "The largest subsidy on hybrids", at_least=0)
    noise: float = parameter(1, "The temperature", at_least=0)

    def levers(self):
        return [Lever("electric", high=self.max_electric), Lever("hybrid", high=self.max_hybrid)]

    def populations(self):
        return {"buyers": ["electric", "hybrid", "petrol"]}

    def dynamics(self, level, state):
        electric, hybrid, petrol = np.array(self.payoffs) @ state["buyers"]
        return {"buyers": Play([electric + level["electric"], hybrid + level["hybrid"], petrol], self.noise)}

    def welfare(self, level, state):
        return state["buyers"] @ (np.array(self.payoffs) @ state["buyers"])


class Crowd(bifmech.PopulationDomain):
    """One free share, with a new way that gets better over time."""

    name = "crowd"
    progress: float = parameter(0.05, "What the new way gains in a unit of time", at_least=0)

    def levers(self):
        return [Lever("reward", high=3)]

    def populations(self):
        return {"people": ["new", "old"]}

    def dynamics(self, level, state):
        new, old = state["people"]
        return {"people": Play([7 * new + self.progress * state.time + level["reward"], 5 * old], temperature=1)}

    def welfare(self, level, state):
        new, old = state["people"]
        return 7 * new**2 + 5 * old**2


class Rivals(bifmech.PopulationDomain):
    """Rock, paper and scissors in which a loss hurts more than a win helps, so that play goes round for ever."""

    name = "rivals"
    max_noise: float = parameter(0.5, "The most noise that can be added", at_least=0)

    def levers(self):
        return [Lever("noise", high=self.max_noise)]

    def populations(self):
        return {"players": ["rock", "paper", "scissors"]}

    def dynamics(self, level, state):
        payoffs = np.array([[0, -2, 1], [1, 0, -2], [-2, 1, 0]]) @ state["players"]
        return {"players": Play(payoffs, temperature=0.1 + level["noise"])}


class Pairs(bifmech.PopulationDomain):
    """Two populations with three actions each, of which the first two can be subsidised."""

    name = "pairs"
    row: tuple[tuple[float, ...], ...] = parameter([[4, 0, 0], [0, 3, 0], [0, 0, 2]], "[own][other]")
    column: tuple[tuple[float, ...], ...] = parameter([[4, 0, 0], [0, 3, 0], [0, 0, 2]], "[own][other]")
    noise: float = parameter(0.5, "The temperature", above=0)
    cap: float = parameter(3, "Of each subsidy", above=0)

    def levers(self):
        return [Lever(f"{name}_{action}", high=self.cap) for name in self.populations() for action in "ab"]

    def populations(self):
        return {"row": ["a", "b", "c"], "column": ["a", "b", "c"]}

    def dynamics(self, level, state):
        plays = {}
        for name, table, other in (("row", self.row, "column"), ("column", self.column, "row")):
            a, b, c = np.array(table) @ state[other]
            plays[name] = Play([a + level[f"{name}_a"], b + level[f"{name}_b"], c], self.noise, 1 / self.noise)
        return plays


class Hunt(bifmech.PopulationDomain):
    """Wolves and prey go round a cycle, unless hunters take to culling."""

    name = "hunt"

    def levers(self):
        return [Lever("bounty", high=2)]

    def populations(self):
        return {"hunters": ["cull", "idle"]}

    def stocks(self):
        return [Stock("prey", low=0, high=5000), Stock("wolves", low=0, high=5000)]

    def dynamics(self, level, state):
        culling, prey, wolves = state["hunters"][0], state["prey"], state["wolves"]
        caught = prey / (prey + 1000)
        return {
            "hunters": Play([2 * culling - 1 + level["bounty"], 0], temperature=0.2),
            "prey": prey * (1 - prey / 4900) - caught * wolves,
            "wolves": (wolves * (caught - 0.4 - 0.28 * culling) + 1) * (1 - wolves / 5000),
        }

    def welfare(self, level, state):
        return state["prey"]


DOMAINS = [Commons, Market, Crowd, Rivals, Pairs, Hunt]


@bifmech.hookimpl
def bifmech_domains():
    return DOMAINS


def load(domain, parameters=None, start="worst", horizon=30, **plan):
    plan["horizon"] = f"{horizon} {DOMAINS[0].time_unit}"
    scenario = {"domain": domain, "start": start, "parameters": parameters or {}, "plan": plan}
    return bifmech.load(scenario, plugins=[Path(__file__)])


def by_scipy(study, schedule, start, until):
    """The coordinates at a time, from the replicator equation with entropy, written in shares."""
    domain = study.domain
    populations, stocks = domain.populations(), domain.stocks()

    def slopes(time, values, level):
        entries = iter(values)
        state = {}
        for name, actions in populations.items():
            free = [next(entries) for _ in actions[1:]]
            state[name] = np.array([*free, 1 - sum(free)])
        state |= {stock.name: next(entries) for stock in stocks}
        motion = domain.dynamics(level, bifmech.State(state, min(time, study.settings.horizon)))
        rates = []
        for name in populations:
            shares, play = state[name], motion[name]
            fitness = np.array(play.payoffs, dtype=float) - play.temperature * np.log(np.maximum(shares, 1e-300))
            rates += list(play.speed * shares * (fitness - shares @ fitness))[:-1]
        return rates + [motion[stock.name] for stock in stocks]

    times = sorted({0, until, *(time for step in schedule for time in (step.start, step.end) if time < until)})
    state = start
    for begin, end in pairwise(times):
        level = {lever.name: lever.baseline for lever in study.levers}
        level |= next((step.levers for step in schedule if step.start <= begin < step.end), {})
        state = solve_ivp(slopes, (begin, end), state, "DOP853", args=(level,), rtol=1e-11, atol=1e-13).y[:, -1]
    return state
