"""Every number of the `auto` policy that was set by trial. `benchmarks/tune.py` tries others.

Latent values have a spread of about 1. Distances are in usual gaps between neighbours.
"""

import zlib
from dataclasses import astuple, dataclass
from functools import cached_property


@dataclass(frozen=True, repr=False)
class Tuning:
    # The kernel before any result: each part's variance, and how far the parts in position reach.
    line: float = 0.05
    curve: float = 0.35
    short: float = 0.2
    long: float = 0.15
    both: float = 0.3
    noise: float = 0.08
    short_reach: float = 2
    long_reach: float = 8
    both_reach: float = 8
    usual_side: float = 140
    """On wider ground than this, the long reach grows in step."""
    detail: float = 2.5
    """How quickly the curve changes with the features."""

    # How far results can move those, as standard deviations of their logarithms.
    variance_sd: float = 1.2
    scale_sd: float = 0.5
    """Of all the variances together."""
    reach_sd: float = 0.5
    relevance_sd: float = 1.0
    """Of `detail`, and of the say of each layer and each kind of feature."""
    growth: float = 0.3
    """The share by which the results grow between two fits."""

    # Features.
    rank_share: float = 0.8
    """Of a layer's ranks, in their blend with its values."""
    context: float = 0.3
    """The first say of a layer's surroundings, contrast, roughness and texture, beside its own."""
    distinct: float = 1.0
    """The same for what the other layers leave unexplained in it."""
    coherent: float = 0.3
    """A layer whose neighbouring cells are less correlated than this starts with less of a say."""

    # Links.
    level: float = -0.9
    """The latent mean before any result, where 0 is the least find."""
    level_sd: float = 0.45
    full_share: float = 2.4
    typical_count: float = 0.8
    """The latent values of those."""
    value_ranks: float = 0.5
    """Of the values' ranks, in their blend with their sizes."""
    picked: float = 1.5
    """How far above the level a find that was picked for being one is taken to lie."""

    # Guides: their weights before any result.
    hint_weight: float = 0.6
    hint_floor: float = 0.2
    """Of the hint's mean. It is added, so that no hint rules a place out."""
    earlier_weight: float = 1.1
    map_sd: float = 0.72
    """Of the weight of a hint or of earlier searches."""
    network_weight: float = 1.0
    """Of all the forecasts from pixels together."""
    network_sd: float = 0.18
    beside_layers: float = 0.35
    """The share of that weight that is left if there are layers, or outcomes are not shares."""
    aligned_colour: float = 4
    loose_colour: float = 0.2
    particles: float = 0.5
    """Those three are shares of the weight, beside a U-Net's 1."""
    beside_network: float = 0.03
    both_beside_network: float = 0.6
    """The share of the parts in position that is left if a U-Net has made the most of position."""
    patience: float = 2
    blank_reach: float = 2.2
    """The results that may wait for a U-Net's next run, and how far such a blank halves odds."""

    # The rule.
    optimism: float = 0.9
    """In standard deviations of the latent value."""
    fade: float = 0.3
    """The last share of the budget, over which optimism falls to 0."""
    foresight: float = 1.0
    hopefuls: float = 0.25
    """The weight of a result's gain to later choices, and the best share of places to try."""
    luck: float = 0.3
    """The chance of the good one, of the two results that stand for all in that gain."""
    optimism_beside_network: float = 0.35
    follow_up: float = 0.45
    """The credit for the further target that a U-Net says a find would lead to."""
    follow_fade: float = 80
    """The last measurements, over which that falls to 0."""
    survey: float = 0.12
    most_survey: float = 10
    """The share of the budget that opens a search at random, and the most measurements."""
    worthwhile: float = 0.45
    """With no threshold, values count by how far they pass this quantile of those so far."""
    pessimism: float = 0.4
    """The standard deviations by which a pending place is supposed to disappoint."""

    # What is left.
    total_error: float = 0.3
    network_error: float = 0.9
    """Of a total's logarithm, for errors in the model's own form; without a U-Net, and with."""

    def __repr__(self) -> str:
        """It names saved beliefs, so none outlives a change of these numbers."""
        return self._name

    @cached_property
    def _name(self) -> str:
        return f"Tuning {zlib.crc32(repr(astuple(self)).encode()):08x}"


TUNING = Tuning()
