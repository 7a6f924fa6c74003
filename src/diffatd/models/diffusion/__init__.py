"""The paper's belief: denoisers, guided particles and the reward network."""

from diffatd.base.extras import check_installed

check_installed("torch", "The paper's method")
