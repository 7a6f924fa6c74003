"""Which digits are worth labelling? Writes label_digits.png.

digits.png holds 1,500 MNIST digits (LeCun, Cortes and Burges; CC BY-SA 3.0), reduced to 14x14.
One run of so small a network is noisy; benchmarks/labelling.py makes the real comparison.
"""

from pathlib import Path

import matplotlib.pyplot as plt
import torch
from torch import nn

from diffatd import boed

sheet = torch.tensor(plt.imread(Path(__file__).with_name("digits.png")))
digits = sheet.view(10, 14, 150, 14).permute(2, 0, 1, 3).reshape(-1, 196)
truth = torch.arange(10).repeat(150)  # Stands for the person who labels.


def fit(inputs, labels):
    net = nn.Sequential(
        nn.Dropout(0.2), nn.Linear(196, 64), nn.ReLU(), nn.Dropout(), nn.Linear(64, 10)
    )
    optimiser = torch.optim.Adam(net.parameters(), 0.01)
    for _ in range(100):
        optimiser.zero_grad()
        nn.functional.cross_entropy(net(inputs), labels).backward()
        optimiser.step()
    return net


_, axes = plt.subplots(figsize=(5.5, 3.5), layout="constrained")
labellers = {
    rule: boed.Labeller(digits[:1000], fit, rule=rule, draws=50)
    for rule in ("batch-bald", "bald", "random")
}
for rule, labeller in labellers.items():
    labeller.tell(range(20), truth[:20])
    curve = {}
    while len(labeller.labels) < 120:
        asked = labeller.ask(10)
        labeller.tell(asked, truth[asked])
        guesses = boed.class_probabilities(labeller.classifier, digits[1000:])[:, 0].argmax(1)
        curve[len(labeller.labels)] = (guesses == truth[1000:]).float().mean()
    print(f"{rule}: {curve[120]:.0%} right with 120 labels.")
    axes.plot(list(curve), list(curve.values()), marker="o", label=rule)
axes.set(xlabel="Labels", ylabel="Accuracy on 500 other digits")
axes.legend(frameon=False)
plt.savefig("label_digits.png")
