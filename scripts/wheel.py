"""Install diffatd as a user would, with no extras, and run the demo outside the checkout.

python scripts/wheel.py [git] [all]   # From the last commit in place of a wheel; with every extra.
"""

import subprocess
import sys
import tempfile
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def run(*words, check=True):
    done = subprocess.run(list(map(str, words)), cwd=folder, capture_output=True, text=True)
    if check and done.returncode:
        sys.exit(done.stdout + done.stderr)
    return done


with tempfile.TemporaryDirectory() as name:
    folder, extras = Path(name), "[all]" * ("all" in sys.argv)
    if "git" in sys.argv:
        source = "git+" + ROOT.as_uri().replace("///", "//localhost/", 1)  # Older pips need a host.
    else:
        run(sys.executable, "-m", "build", "--outdir", folder, ROOT)  # By way of the sdist.
        source = next(folder.glob("*.whl")).as_uri()
    venv.create(folder / "env", with_pip=True)
    tools = folder / "env" / ("Scripts" if sys.platform == "win32" else "bin")
    pins = ROOT / "constraints.txt"
    run(tools / "pip", "install", "--no-compile", "-c", pins, f"diffatd{extras} @ {source}")

    print(run(tools / "diffatd", "demo", "--out", "demo").stdout)
    assert (folder / "demo" / "demo.gif").stat().st_size > 10_000
    run(
        tools / "python",
        "-c",
        "import diffatd; diffatd.boed.load_design_policy('location-finding')",
    )
    run(tools / "diffatd", "new", "a.atd", "--shape", "9x9", "--budget", "5")
    run(tools / "diffatd", "report", "a.atd")
    installed = {path.name for path in folder.glob("env/**/site-packages/diffatd/web/static/*")}
    assert installed == {path.name for path in ROOT.glob("src/diffatd/web/static/*")}

    survey = "new b.atd --area 10,50,10.1,50.1 --cell 1km --budget 5"
    said = run(tools / "diffatd", *survey.split(), check=bool(extras)).stderr
    assert extras or ("diffatd[geo]" in said and said.count("\n") == 1), said
