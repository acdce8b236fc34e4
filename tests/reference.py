"""The paper's games, and slow independent solutions to check the product against."""

import numpy as np
from scipy.integrate import solve_ivp
from scipy.special import expit, logit

from bifmech import Game, load

TABLE_2 = Game([[10, 0], [0, 5]], [[2, 0], [0, 4]])
TABLE_1 = Game([[1, 2], [0, 0]], [[18, 34], [36, 0]])
IDENTITY = Game(np.eye(2), np.eye(2))


def diagonal_game(a_x, b_x, a_y, b_y):
    return Game([[a_x, 0], [0, b_x]], [[a_y, 0], [0, b_y]])


def gains(row, column, x, y):
    """How much better each population's first action pays, straight from the tables."""
    row, column = np.asarray(row, float), np.asarray(column, float)
    return np.array([(row[0] - row[1]) @ [y, 1 - y], (column[:, 0] - column[:, 1]) @ [x, 1 - x]])


def scipy_run(slope, start, times):
    """Shares at the last of `times`, restarting SciPy at each. `slope(t, logits, piece)` gives the logits' rates."""
    state = logit(np.asarray(start, float))
    for piece in range(len(times) - 1):
        span = times[piece], times[piece + 1]
        if span[1] > span[0]:
            state = solve_ivp(slope, span, state, method="LSODA", rtol=1e-12, atol=1e-12, args=(piece,)).y[:, -1]
    return expit(state)


def scipy_steps(game, start, steps, learning=False):
    def slope(time, state, piece):
        heat = np.array([value(time) if callable(value) else value for value in steps[piece][1:]])
        return (gains(game.row, game.column, *expit(state)) - heat * state) / (heat if learning else 1)

    return scipy_run(slope, start, np.cumsum([0, *(step[0] for step in steps)]))


def relabellings(row, column, start):
    """The same game and start under every order of actions and of players."""
    for swap in (False, True):
        r, c, s = (column.T, row.T, start[::-1]) if swap else (row, column, start)
        for i in (1, -1):
            for j in (1, -1):
                yield Game(r[::i, ::j], c[::i, ::j]), (s[0] if i == 1 else 1 - s[0], s[1] if j == 1 else 1 - s[1])


DRUG = {
    "acts_on": "T_h", "effect": 1.0, "ec50": "0.2 mg/L", "hill": 1, "half_life": "12 hour", "volume": "50 L",
    "interval": "12 hour", "max_dose": "10 mg",
}  # fmt: skip


def tax(cap=0.8, years=20, start="worst", parameters=None, **plan):
    """Table 2 as a tax scenario, of least effort and with no margin unless the caller says otherwise."""
    parameters = {"max_rate": cap, **(parameters or {})}
    return load(
        {
            "domain": "taxation",
            "start": start,
            "parameters": parameters,
            "plan": {"horizon": f"{years} year", "margin": 0, "objective": "effort", **plan},
        }
    )


def tumour(drug=None, parameters=None, **plan):
    """The reference tumour with one drug, called d."""
    return load(
        {
            "domain": "cancer-metabolism",
            "parameters": {"drugs": {"d": DRUG | (drug or {})}, **(parameters or {})},
            "plan": plan,
        }
    )


def _level(schedule, name, time):
    return next((step.levers.get(name, 0) for step in schedule if step.start <= time < step.end), 0)


def scipy_tax(study, schedule, until, factors=(1, 1)):
    """Q-learners paid net of tax, from the formula alone."""
    domain = study.domain
    times = sorted({0, until, *(time for step in schedule for time in (step.start, step.end))})

    def slope(_, state, piece):
        rates = np.minimum(
            np.multiply([_level(schedule, name, times[piece]) for name in ("tax_row", "tax_column")], factors),
            domain.max_rate,
        )
        return domain.learning_rate * (
            (1 - rates) * gains(domain.row, domain.column, *expit(state)) / domain.base_temperature - state
        )

    return scipy_run(slope, study.plan().start, times)


def scipy_tumour(study, schedule, until, factor=1):
    """Table 1 under one drug, with the concentration summed over past doses."""
    domain, drug = study.domain, study.domain.drugs["d"]
    given = {
        time: step.levers["d"] for step in schedule for time in np.arange(step.start, step.end - 1e-9, drug.interval)
    }
    times = np.array(sorted({0, *given, until}))
    doses = np.minimum([factor * given.get(time, 0) for time in times], drug.max_dose)

    def slope(time, state, piece):
        c = (doses[: piece + 1] * 0.5 ** ((time - times[: piece + 1]) / drug.half_life)).sum() / drug.volume
        effect = drug.effect * c**drug.hill / (drug.ec50**drug.hill + c**drug.hill)
        lactate, heat = domain.L * (1 - effect * ("L" in drug.acts_on)), domain.T_h + effect * ("T_h" in drug.acts_on)
        return gains([[1, 2], [0, 0]], [[18, lactate], [36, 0]], *expit(state)) - state * (heat, domain.T_o)

    return scipy_run(slope, study.simulate().to_dict()["start"], times)
