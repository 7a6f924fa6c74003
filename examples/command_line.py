"""A whole search from the command line, with the slips of a real one. Run it in an empty folder."""

import json

from shell import diffatd


def measure(cell: dict) -> int:
    """Stands for the field work: the target is a disc."""
    return int((cell["row"] - 4) ** 2 + (cell["col"] - 7) ** 2 < 12)


def at(cell: dict) -> str:
    return f"--row {cell['row']} --col {cell['col']}"


diffatd("new run.atd --shape 10x12 --cell 1 --budget 8")
first, second, third, fourth = json.loads(diffatd("ask run.atd -n 4 --json"))

diffatd(f"tell run.atd {at(first)} --outcome 0.3")
diffatd(f"amend run.atd {at(first)} --outcome {measure(first)} --note 'was mistyped'")
diffatd(f"tell run.atd {at(second)} --outcome {measure(second)}")
diffatd(f"release run.atd {at(third)}")  # The probe jammed: another try may work.
diffatd(f"exclude run.atd {at(fourth)}")  # It is under water for good.
diffatd("extend run.atd 4")

while not json.loads(diffatd("status run.atd --json"))["done"]:
    for cell in json.loads(diffatd("ask run.atd -n 5 --json")):
        diffatd(f"tell run.atd {at(cell)} --outcome {measure(cell)}")

diffatd("export run.atd --out measurements.csv")
