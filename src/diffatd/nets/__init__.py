"""What every torch network here shares: seeds, devices, weights and the training loop."""

from diffatd.base.extras import check_installed

check_installed("torch", "Training, or a device other than the CPU,")
