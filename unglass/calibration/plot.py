"""The trade-off of each calibrated graph, as a picture."""

from pathlib import Path

from matplotlib.figure import Figure

from unglass.calibration.calibrate import Calibration


def plot_tradeoff(calibration: Calibration, path: Path) -> None:
    figure = Figure((4.5 * len(calibration.trials), 3.6), dpi=130, layout="constrained")
    panels = figure.subplots(1, len(calibration.trials), squeeze=False)[0]
    timed = calibration.recipe.choices.precision == "int8"
    for panel, (name, trials) in zip(panels, calibration.trials.items(), strict=True):
        curve, chosen = trials.curve, calibration.points[name]
        cost, dbs = curve.cost * 100 if timed else curve.bytes / 1e6, [found.db for found in trials.measured.values()]
        panel.plot(cost[:-1], curve.db[:-1], color="0.5", label="estimated")
        panel.plot(cost[list(trials.measured)], dbs, "o", label="measured on unseen pairs")
        panel.plot(cost[chosen], trials.measured[chosen].db, "o", markersize=13, fillstyle="none", label="chosen")
        label = "work and weights kept in floats, %" if timed else "convolutions' weights, MB"
        panel.set(title=name, xlabel=label, ylabel="PSNR against PyTorch, dB")
        panel.set_ylim(top=min(panel.get_ylim()[1], max(dbs) + 25))
        panel.grid(alpha=0.3)
    panels[0].legend()
    figure.savefig(path)
