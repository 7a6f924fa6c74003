"""The bundled policy seeks two hidden sources with 30 noisy readings. Writes find_sources.png."""

import matplotlib.pyplot as plt
import torch

from diffatd import boed

task, policy = boed.problem("location-finding"), boed.load_design_policy("location-finding")
sources, places, _ = boed.rollouts(task.model, policy, task.horizon, count=3, seed=1)
near, far = torch.cdist(sources, places).amin(2).sort().values.median(0).values
print(f"At the median, readings come within {near:.3f} of one source, and {far:.3f} of the other.")

figure, panels = plt.subplots(
    1, 3, figsize=(10, 3.4), layout="constrained", sharex=True, sharey=True
)
for axes, truth, path in zip(panels, sources, places, strict=True):
    axes.plot(*path.T, color="0.85", linewidth=0.7, zorder=0)
    dots = axes.scatter(*path.T, c=range(1, 31), s=18)
    axes.scatter(
        *truth.T, marker="o", s=220, facecolors="none", edgecolors="#d55e00", label="source"
    )
    axes.set(aspect="equal", xlim=(-3, 3), ylim=(-3, 3))
panels[0].legend(frameon=False, markerscale=0.6)
figure.colorbar(dots, label="Order of the readings")
plt.savefig("find_sources.png")
