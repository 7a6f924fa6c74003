"""Every number of the `auto` policy that was set by trial. Distances are in cells."""

import zlib
from dataclasses import astuple, dataclass
from functools import cached_property


@dataclass(frozen=True)
class ProcessTuning:
    """Where the kernel's parameters start, and how far their logarithms may stray."""

    variances: tuple[float, ...] = (0.1, 0.3, 0.1, 0.05, 0.2, 0.05)
    """Of its parts, in the order of `kernel.py`."""
    reaches: tuple[float, ...] = (1.3, 6, 4)
    detail: float = 1.5
    kind_shares: tuple[float, ...] = (1, 0.4, 0.4, 0.2, 0.4, 1)
    """Of each kind of feature, in the order of `features.py`."""
    level: float = -0.3
    level_variance: float = 0.3
    variance_doubt: float = 1.0
    reach_doubt: float = 0.6
    detail_doubt: float = 0.8
    kind_doubt: float = 1.0
    layer_doubt: float = 1.2
    usual_side: float = 64
    """On wider ground than this, the long reach grows in proportion."""
    likelihood: str = "exact"
    """Its name in `likelihoods.py`."""
    optimism: float = 0.5
    optimism_steps: float = 40
    """The share of its doubt that a place is credited with. It fades over so many last steps."""
    fresh_credit: float = 0.0
    fresh_reach: float = 3.0
    """Ground beyond this reach of all measurements earns so much of the mean outcome so far."""
    surveys: int = 0
    """How many of the early measurements go to places that are typical of what is unknown."""
    earlier_trust: float = 1.0
    earlier_ridge: float = 0.5
    """The first weight of what earlier searches expect, and how firmly it is held there."""
    share: float = 2.0
    """Of the trust, before any outcome is known."""


@dataclass(frozen=True)
class Recalibration:
    """The prior on a stack's error: a shift of unlikely places' logits, and their steepening."""

    level: float = -0.092
    level_doubt: float = 0.53
    slope: float = -0.044
    slope_doubt: float = 0.21
    evidence: float = 0.9
    """What one test counts for, as neighbours' outcomes are alike."""
    reach: float = 2.4
    """How far cells err together."""


@dataclass(frozen=True, repr=False)
class Tuning:
    # Choosing a cell.
    follow_up_credit: float = 0.8
    """The share of a discovery that is credited to a probe, as others might find it too."""
    fade_steps: int = 80
    """Over this many last measurements, exploring fades out."""
    gap_credit: tuple[float, float] = (1, 3)
    """On a tiled grid, a probe at a gap g from the nearest one earns (g + a) / (g + b) of it."""
    usual_gap_credit: float = 0.7
    """What stands for that while places around hits are shortlisted."""
    same_object: float = 3.0
    beside: float = 1.5
    """Radii around a pending cell: within them a probe discovers nothing new, or may wait."""
    pending_penalty: float = 0.8
    twin_penalty: float = 0.9

    # The Gaussian models.
    lengths: tuple[float, ...] = (1.2, 2.5, 6.0)
    """The field's length scale is one of these. Each counts by its evidence."""
    prior_mean: float = 0.15
    noise: float = 0.04
    offset: float = 0.3
    """Variances of a measurement and of the overall level, over the field's."""
    strength: float = 0.1
    strength_count: int = 4
    """The field's variance: a guess, and how many measurements that guess is worth."""
    ridge: float = 0.1
    """On the weights of a cell's colour."""
    screen: int = 2
    """On a tiled grid, a measured cell is left out if no unmeasured one is this near."""
    colour_noise: float = 0.02
    spectrum_beside_layout: float = 0.25
    """Beside a layout, the spectrum stands only for what too few scenes left out."""
    contrast_count: int = 4
    """How many measurements the prior's contrast is worth."""

    # The background, far from hits on a tiled grid.
    edge: float = 2.5
    group_core: float = 4
    group_radius: int = 10
    """Within `edge` of a hit lies the same object. Others of its group may lie further out."""
    far_guess: tuple[float, float] = (2.0, 0.1)
    near_guess: tuple[float, float] = (5.0, 0.5)
    """Probes far from hits and around them, and the sum of their outcomes, to start from."""
    small_guess: float = 20
    small_fading: float = 4
    """On a grid that is barely tiled, what a smaller one would expect counts as so many probes. It
    fades by this power of the grid's side."""
    grouping_from: float = 0.02
    grouping_over: float = 0.1
    """The mean outcome around hits at which they begin to count as grouped, and its range."""
    far_size: float = 0.8
    most_leads: float = 100

    # The features that layers give.
    rank_share: float = 0.5
    taming: float = 2
    """A feature's share of ranks, and the deviations beyond which values are squeezed."""
    distinct_floor: float = 1e-3
    distinct_from: float = 3
    """A layer has a distinct part if the others explain all but 1 / `distinct_from` of it."""
    near_width: float = 1.0
    wide_width: float = 4.0
    """Of the blurs that give a cell's surroundings and its contrast."""
    coherent: float = 0.3
    noise_share: float = 0.03
    """A layer whose neighbouring cells are less alike than `coherent` may be mere noise. It starts
    with less of a say, down to this share."""

    # The Gaussian process on features and position, for each kind of outcome.
    shares: ProcessTuning = ProcessTuning(
        variances=(0.13, 0.3, 0.063, 0.02, 0.14, 0.075),
        reaches=(0.79, 2.4, 1.7),
        detail=1.6,
        kind_shares=(1.4, 0.51, 0.24, 0.24, 0.27, 0.56),
        level=-0.047,
        level_variance=0.33,
        variance_doubt=1.5,
        reach_doubt=0.16,
        detail_doubt=0.46,
        kind_doubt=0.79,
        optimism=0.24,
        optimism_steps=43,
        share=12,
    )
    counts: ProcessTuning = ProcessTuning(
        variances=(0.048, 0.25, 0.1, 0.024, 0.088, 0.031),
        reaches=(1.7, 6.5, 5.0),
        detail=1.2,
        kind_shares=(3.9, 0.57, 0.85, 0.2, 0.31, 1.1),
        level=-0.29,
        level_variance=0.41,
        variance_doubt=1.6,
        reach_doubt=0.41,
        detail_doubt=0.66,
        kind_doubt=0.65,
        layer_doubt=1.5,
        optimism=2.0,
        optimism_steps=250,
        fresh_credit=0.75,
        likelihood="poisson",
    )
    presences: ProcessTuning = ProcessTuning(
        likelihood="cut_at_zero",
        variances=(0.1, 0.81, 0.11, 0.14, 0.24, 0.06),
        reaches=(1.3, 4.8, 5.4),
        detail=2.2,
        kind_shares=(1.7, 0.31, 0.81, 0.11, 0.22, 0.95),
        level=-0.12,
        level_variance=0.65,
        reach_doubt=0.55,
        detail_doubt=1.1,
        kind_doubt=0.79,
        layer_doubt=1.3,
        optimism=1.0,
        optimism_steps=74,
    )
    values: ProcessTuning = ProcessTuning(
        variances=(0.05, 0.29, 0.13, 0.063, 0.37, 0.036),
        reaches=(1.4, 4.5, 5.2),
        detail=2.4,
        kind_shares=(1.1, 0.61, 0.22, 0.16, 0.25, 2.2),
        level=0.0,
        level_variance=0.091,
        variance_doubt=1.2,
        reach_doubt=0.53,
        detail_doubt=2.8,
        kind_doubt=0.49,
        layer_doubt=1.0,
        optimism=1.0,
        optimism_steps=39,
        surveys=8,
        share=8,
    )
    seen_on_grid: ProcessTuning = ProcessTuning(
        likelihood="missable",
        variances=(0.2, 0.6, 0.6, 0.3, 0.2, 0.05),
        reaches=(1.3, 4, 3),
        level=-1.0,
        level_variance=0.3,
        variance_doubt=0.8,
        reach_doubt=0.4,
        optimism=0.2,
        optimism_steps=100,
        fresh_credit=0.2,
    )
    seen_at_sites: ProcessTuning = ProcessTuning(
        likelihood="missable",
        variances=(0.3, 0.8, 0.1, 0.15, 0.2, 0.6),
        reaches=(1.3, 4.8, 5.4),
        detail=2.2,
        kind_shares=(1.7, 0.31, 0.81, 0.11, 0.22, 0.95),
        level=-0.7,
        level_variance=0.5,
        optimism=0.3,
        optimism_steps=74,
    )
    """Those two are for visits that can miss."""
    hint_on_hidden: float = 0.4
    """What the hint's logarithm adds to the level of those two, and of a census."""
    follow_up_beside_process: float = 0.5
    process_total: float = 1.15

    # Testing what is believed.
    doubt_stride: int = 3
    """At most one in so many measurements is a test."""
    budget_per_survey: float = 7.5
    dry_spell: float = 1.5
    """How much was expected in vain since the last hit, before a prior is tested."""
    hint_tests: tuple[float, float] = (5, 0.1)
    hint_proof: float = 1.5
    """A hint gets so many tests, plus a share of all measurements, until the outcomes follow it by
    so many standard errors."""

    # The hint.
    hint_floor: float = 0.2
    """Of its mean. A zero in the hint makes a cell unlikely, never impossible."""
    hint_blur: float = 1.0
    hint_log_odds: float = 3.5
    """That a hint is sound, before any outcome is known."""
    hint_least_yield: float = 0.1
    """The least that a sound hint's favourites are expected to give."""
    hint_relief: float = 0.8
    """Each find among the favourites multiplies that least by this, as the target may be rare."""

    # Each model's share of the trust before any outcome is known.
    general_share: float = 1.0
    adapted_share: float = 1.2
    gaussian_share: float = 0.15
    components_share: float = 8.0
    layout_share: float = 0.4
    """The Gaussian's share instead, if the prior has this part and so knows where things lie."""
    particles_share: float = 0.5
    hint_weights: tuple[float, float] = (0.95, 0.2)
    """As given, and blurred."""
    hint_level: float = -2.0
    beside_hint: float = 0.4
    """The models' total beside a sound hint, which says much of what they would."""

    # Standard deviations of those first weights.
    share_doubt: float = 0.25
    total_doubt: float = 0.15
    level_doubt: float = 0.3
    hint_doubt: float = 0.35
    hint_term_doubt: float = 0.15
    hint_level_doubt: float = 1.2

    # Learning the weights.
    memory: int = 512
    settled: int = 192
    settled_stride: int = 8
    """After so many measurements, only every so many tests the models."""
    long_search: int = 8192
    tests_a_doubling: int = 64
    """From so many on, tests grow rarer still, so that a long record is quick to read."""
    least_dispersion: float = 0.25
    least_curvature: float = 0.02

    # From the stack to maps and totals.
    least_detail_weight: float = 0.01
    full_detail_weight: float = 0.8
    least_doubt: float = 0.02
    recalibration: Recalibration = Recalibration()
    recalibration_beside_process: Recalibration = Recalibration(-0.15, 0.33, 0.4, 0.18, 1.3, 7.6)
    census_of_counts: ProcessTuning = ProcessTuning(
        likelihood="poisson",
        variances=(0.6, 0.5, 0.053, 0.044, 0.048, 0.05),
        reaches=(1.7, 6.0, 5.6),
        detail=0.4,
        kind_shares=(1.8, 0.44, 0.71, 0.21, 1.1, 1.9),
        level=-1.4,
        level_variance=1.9,
        variance_doubt=1.6,
        reach_doubt=0.8,
        detail_doubt=0.6,
        kind_doubt=0.69,
        layer_doubt=1.3,
    )
    widening: float = 1.15
    widening_of_counts: float = 1.7
    """Of the draws of a total, which take a model's form and parameters to be right."""

    def __repr__(self) -> str:
        """It names saved beliefs, so none outlives a change of these numbers."""
        return self._name

    @cached_property
    def _name(self) -> str:
        return f"Tuning {zlib.crc32(repr(astuple(self)).encode()):08x}"


TUNING = Tuning()
