"""The untreated tumour: its game, and where it sits in the narrow window in which it is bistable."""

from typing import Any

from bifmech import COLOURS, Figure, Game, Section, Study, legend_below


def section(study: Study) -> Section:
    domain, plan = study.domain, study.plan()
    untreated = domain.conditions({lever.name: 0.0 for lever in study.levers})
    game = Game(untreated.row, untreated.column)
    hypoxic, oxygenated = untreated.temperature
    window = [fold.temperature for fold in game.folds(oxygenated)]
    text = [f"At T_o = {oxygenated:g} no value of T_h makes this tumour bistable, so no switch can outlast treatment."]
    if window:
        low, high = (window[-2], window[-1]) if len(window) > 1 else (0.0, window[0])
        place = (
            f"{(hypoxic - low) / (high - low):.0%} of the way across it"
            if low < hypoxic < high
            else "outside it, so no switch can outlast treatment"
        )
        text = [
            f"At T_o = {oxygenated:g} the tumour is bistable only for T_h between {low:.4g} and {high:.4g}. "
            f"At T_h = {hypoxic:g} it sits {place}."
        ]
    lasting = None
    if plan.switches and plan.welfare["unaided"]:
        lasting = 1 - plan.welfare["end"] / plan.welfare["unaided"]
        text.append(
            f"The lasting effect is a {'fall' if lasting > 0 else 'rise'} of {abs(lasting):.0%} in the "
            f"measure that therapy aims at ({domain.words().welfare})."
        )
    text.append(
        f"L = {domain.L:g} is the ATP from the two lactates that one glucose yields, so it compares directly with "
        f"G_o/2 = {domain.G_o / 2:g}, an oxygenated cell's ATP from shared glucose. Symbiosis needs L above G_o/2."
    )

    def interactions(canvas: Any) -> None:
        axes = canvas.subplots()
        nodes = {
            "Glucose": (0.5, 0.9, "#EEEEEE"),
            "Hypoxic\ncells": (0.14, 0.5, "#DCEAF5"),
            "Oxygenated\ncells": (0.85, 0.5, "#FBE7D8"),
            "Lactate": (0.5, 0.1, "#EEEEEE"),
        }
        boxes = [
            axes.text(x, y, name, ha="center", va="center", bbox={"boxstyle": "round,pad=0.5", "facecolor": fill})
            for name, (x, y, fill) in nodes.items()
        ]
        links = [
            (0, 1, f"{domain.G_h:g} ATP", "right"),
            (0, 2, f"{domain.G_o:g} ATP", "left"),
            (1, 3, "secrete", "right"),
            (3, 2, f"{domain.L:g} ATP", "left"),
        ]
        for source, sink, label, side in links:
            (x0, y0), (x1, y1) = boxes[source].get_position(), boxes[sink].get_position()
            arrow = {
                "arrowstyle": "-|>",
                "color": "black",
                "patchA": boxes[source].get_bbox_patch(),
                "patchB": boxes[sink].get_bbox_patch(),
            }
            axes.annotate("", (x1, y1), (x0, y0), arrowprops=arrow)
            axes.text(
                (x0 + x1) / 2 + (0.04 if side == "left" else -0.04),
                (y0 + y1) / 2 + (0.03 if source == 0 else -0.06),
                label,
                ha=side,
            )
        axes.set_axis_off()

    figures = [
        Figure(
            "interactions",
            "Hypoxic cells burn glucose and secrete lactate. Oxygenated cells that burn the lactate leave "
            "them the glucose; otherwise the two share it (the paper's Figure 13).",
            interactions,
        )
    ]
    plane = game.fold_curves((0.01 * oxygenated, max(4 * oxygenated, domain.G_o / 10)), 160)
    if plane.curves:
        treated = domain.treated(plan.outcome.exposure)

        def bistable(canvas: Any) -> None:
            axes = canvas.subplots()
            for curve in plane.curves:
                axes.plot(*curve.T, color=COLOURS[0], label="Edge of the window")
            for cusp in plane.cusps:
                axes.plot(cusp.tx, cusp.ty, "D", color="black", markersize=5, label="Cusp")
            if plan.schedule:
                axes.plot(
                    *(treated[name] + 0 * plan.outcome.time for name in ("T_h", "T_o")),
                    color=COLOURS[1],
                    linewidth=1,
                    label="On treatment",
                )
            axes.plot(hypoxic, oxygenated, "*", color=COLOURS[1], markersize=13, label="This tumour")
            axes.set(xlabel="Hypoxic cells' temperature", ylabel="Oxygenated cells' temperature")
            legend_below(canvas, axes, columns=2)

        figures.append(
            Figure("bistable-window", "Between the curves, the untreated tumour has two stable states.", bistable)
        )
    return Section("tumour", "The tumour", text, figures, facts={"bistable_window": window, "lasting_effect": lasting})
