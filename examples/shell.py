"""Lets the examples type `diffatd` commands, on any system."""

import shlex
import subprocess
import sys


def diffatd(line: str) -> str:
    """Run a command, show it with its output, and return the output."""
    print(f"$ diffatd {line}", flush=True)
    command = [sys.executable, "-m", "diffatd", *shlex.split(line)]
    output = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    print(output, flush=True)
    return output
