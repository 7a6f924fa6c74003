"""Install diffatd as a user would, with no extras, and use it outside the checkout.

python scripts/wheel.py [git] [all]   # From the last commit in place of a wheel; with every extra.
"""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
MOST_MB = 600
UV = sys.executable, "-m", "uv"
NEEDS = {
    "new b.atd --area 10,50,10.1,50.1 --cell 1km --budget 5": "geo",
    "route a.atd 20": "routes",
    "new c.atd --shape 32x32 --budget 5 --prior mnist --policy diffatd": "torch",
}


def run(*words, check=True):
    done = subprocess.run(list(map(str, words)), cwd=folder, capture_output=True, text=True)
    if check and done.returncode:
        sys.exit(done.stdout + done.stderr)
    return done


def diffatd(line, check=True):
    return run(tools / "diffatd", *line.split(), check=check)


def install(extras):
    if "git" in sys.argv:
        source = "git+" + ROOT.as_uri().replace("///", "//localhost/", 1)  # Older pips need a host.
    else:
        run(*UV, "build", "--out-dir", folder, ROOT)  # By way of the sdist.
        source = next(folder.glob("*.whl")).as_uri()
    # With pip and with bytecode, so that it is as large as what pip would leave.
    run(*UV, "venv", "--seed", "--python", sys.executable, "env")
    pinned = "--constraint", ROOT / "constraints.txt", f"diffatd{extras} @ {source}"
    if extras:  # pip's settings say which build of torch is wanted.
        run(tools / "pip", "install", *pinned)
    else:
        run(*UV, "pip", "install", "--python", "env", "--compile-bytecode", *pinned)
    installed = {path.name for path in folder.glob("env/**/site-packages/diffatd/web/static/*")}
    assert installed == {path.name for path in ROOT.glob("src/diffatd/web/static/*")}


def search_from_the_shell():
    diffatd("new a.atd --shape 9x9 --budget 30 --travel 1")
    diffatd("ask a.atd -n 3 --out day.csv")
    sheet = folder / "day.csv"
    sheet.write_text(sheet.read_text().replace(",,,,", ",,1,,"))
    diffatd("tell a.atd day.csv")
    assert json.loads(diffatd("status a.atd --forecast --json").stdout)["found"] == 3
    diffatd("report a.atd")


with tempfile.TemporaryDirectory() as name:
    folder, plain = Path(name), "all" not in sys.argv
    tools = folder / "env" / ("Scripts" if sys.platform == "win32" else "bin")
    install("" if plain else "[all]")
    files = {path.resolve() for path in folder.glob("env/**/site-packages/**/*") if path.is_file()}
    megabytes = sum(path.stat().st_size for path in files) / 1e6
    print(f"The install takes {megabytes:.0f} MB.")
    assert megabytes < MOST_MB or not plain

    print(said := diffatd("demo --out demo").stdout)
    assert (folder / "demo" / "demo.gif").stat().st_size > 10_000
    assert ("diffatd[torch]" in said) == plain
    example = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.S)[0]
    print(run(tools / "python", "-c", example).stdout)
    search_from_the_shell()

    for line, extra in NEEDS.items():
        said = diffatd(line, check=not plain).stderr
        assert not plain or (f"diffatd[{extra}]" in said and said.count("\n") == 1), said
    policy = "import diffatd; diffatd.boed.load_design_policy('location-finding')"
    said = run(tools / "python", "-c", policy, check=not plain).stderr
    assert not plain or "diffatd[torch]" in said, said
