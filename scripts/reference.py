"""Write docs/reference.md from the code: python scripts/reference.py"""

import inspect
import re
from collections import Counter
from itertools import groupby

import public

from diffatd.formats.scene import WHOLE
from diffatd.policies.registry import POLICIES

PAGE = public.ROOT / "docs" / "reference.md"
OPENING = """# Reference

What this page lists is public, and keeps working in every later release, as do the
[JSON routes](formats.md#json-routes) and [stored files](formats.md). Other modules and members are
private, whatever their names. A later release may word a message, or choose a cell, differently.
A class with no signature here is one that you are given, and do not build.

[`diffatd`](#diffatd) · [`policies`](#diffatdpolicies) · [`samples`](#diffatdsamples) ·
[`gym`](#diffatdgym) · [`bluesky`](#diffatdbluesky) · [`boed`](#diffatdboed) · [Commands](#commands)

<!-- scripts/reference.py writes this page from the docstrings. -->
"""


def signature(name, function):
    if (listed := public.parameters(function)) is None:
        return name
    shown = str(inspect.Signature([p.replace(annotation=p.empty) for p in listed]))
    return name + shown.replace(repr(WHOLE), "np.s_[:, :]").replace("<factory>", "{}")


def flat(text):
    return " ".join((text or "").split()).replace("|", r"\|")


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines) if rows else ""


def about(text):
    """A docstring, with its `Args` as a table."""
    prose, _, arguments = (text or "").partition("Args:\n")
    rows = re.findall(r"^ {4}(\w[\w, ]*): (.*(?:\n {8}.*)*)", arguments, re.M)
    return [prose.strip(), table(["Argument", ""], [[f"`{n}`", flat(said)] for n, said in rows])]


def entry(name, value):
    yield f"### `{name}`"
    if (call := signature(name, value)) != name:
        yield f"`{call}`"
    yield from about(inspect.getdoc(value))
    rows, plain = [], []
    for member, record in public.members(value).items() if inspect.isclass(value) else ():
        shown = signature(member, getattr(value, member)) if record.is_function else member
        if record.docstring:
            rows.append([f"`{shown}`", flat(record.docstring.value)])
        else:
            plain.append(f"`{shown}`")
    yield f"It has {', '.join(plain)}{', and:' if rows else '.'}" * bool(plain)
    yield table(["Member", ""], rows)


def policies():
    """One table, as they share their members."""
    bases = dict.fromkeys(b for cls in POLICIES.values() for b in cls.__bases__ if b is not object)
    yield (
        "Each has `score(state, rng)`, and may have the other members of a [`Policy`](#policy). "
        "`DiffATD`, `MaxEnt` and `Greedy` also have `kappa(told, budget)`, the weight of "
        "exploration, and `imagine(state)`, the particles' scenes."
    )
    rows = [
        [f"`{name}`", f"`{signature(cls.__name__, cls)}`", flat(cls.__doc__.split("\n\n")[0])]
        for name, cls in POLICIES.items()
    ]
    yield table(["Name", "Class", ""], rows)
    for base in (POLICIES["auto"], *bases):
        users = [f"`{name}`" for name, cls in POLICIES.items() if issubclass(cls, base)]
        if options := about(inspect.getdoc(base))[1]:
            yield from (f"The options of {', '.join(users)}:", options)


def option(p):
    """Its row: the flag, the default and the help."""
    flag = p.opts[0] if p.param_type_name == "option" else p.name.upper()
    default = getattr(p.default, "as_posix", lambda: p.default)()
    unset = default is None or default is False
    usual = "required" if p.required else "" if unset else f"`{default}`"
    return f"`{flag}`", usual, flat(p.help)


def commands():
    """A flag that several commands share is described once."""
    listed = {name: described for name, described in public.commands().items() if name}
    rows = {name: list(map(option, described.params)) for name, described in listed.items()}
    shared = {}
    for row, uses in Counter(row for own in rows.values() for row in own).most_common():
        if uses > 1 and row[0].startswith("`-"):
            shared.setdefault(row[0], row)
    yield "## Commands"
    yield (
        "Each has examples in its `--help`. `diffatd --version` is the release. `FILE` is the "
        "search file, and the flags that several commands share are [at the end](#shared-flags)."
    )
    for name, described in listed.items():
        arguments = [p for p in described.params if p.param_type_name == "argument"]
        usage = [p.name.upper() if p.required else f"[{p.name.upper()}]" for p in arguments]
        also = [row[0] for row in rows[name] if row in shared.values()]
        own = [row for row in rows[name] if row[0] not in (*also, "`FILE`")]
        yield f"### `{' '.join(['diffatd', name, *usage])}`"
        said = flat(re.split(r"\x08|Examples?:", described.help)[0])
        yield said + f" Shared flags: {', '.join(also)}." * bool(also)
        yield table(["", "Default", ""], own)
    yield "### Shared flags"
    yield table(["", "Default", ""], sorted(shared.values()))


def page():
    blocks = [OPENING.strip()]
    for module, listed in groupby(public.names(), lambda found: found[0]):
        blocks.append(f"## `{module}`")
        if module == "diffatd.policies":
            blocks += policies()
        else:
            blocks += [block for _, name, value, _ in listed for block in entry(name, value)]
    blocks += commands()
    return "\n\n".join(filter(None, blocks)) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
