import gzip
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from rdkit import Chem, DataStructs
from rdkit.Chem import rdFingerprintGenerator

from diffatd import DiffATDError, Search, Sites
from diffatd.encoders import molecules
from diffatd.formats.tables.reading import read_columns
from diffatd.formats.tables.roles import Choice, sites_from

NAMED = {
    "ethanol": "CCO",
    "acetic acid": "CC(=O)O",
    "phenol": "Oc1ccccc1",
    "crotonaldehyde": "C/C=C/C=O",
    "alanine": "C[C@H](N)C(=O)O",
    "salt": "[Na+].[Cl-]",
}
SMILES = list(NAMED.values())
MORGAN = rdFingerprintGenerator.GetMorganGenerator(2, fpSize=1024)


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def layers(search):
    return {name: layer.values() for name, layer in search._record.layers().items()}


def table(text, name="a.csv", **choice):
    Path(name).write_text(text)
    return sites_from(read_columns(name), Choice(**choice))


@pytest.mark.parametrize("chunk", [1, molecules.CHUNK])
def test_the_features_are_rdkits(chunk, monkeypatch):
    monkeypatch.setattr(molecules, "CHUNK", chunk)  # Many chunks go to other processes.
    known = layers(Search(sites=Sites(smiles=SMILES, features={"batch": range(6)}), budget=2))
    bits = [MORGAN.GetFingerprintAsNumPy(Chem.MolFromSmiles(one)) for one in SMILES]
    np.testing.assert_array_equal(np.transpose([known[f"fragment {n}"] for n in range(1024)]), bits)
    assert known["molecular weight (RDKit)"][0] == pytest.approx(46.042, abs=0.001)
    assert known["aromatic rings (RDKit)"].tolist() == [0, 0, 1, 0, 0, 0]
    assert known["batch"].tolist() == [*range(6)]


def test_what_is_no_smiles_is_named_and_never_suggested(caplog, capfd):
    wrong = ["C1CC", None, "CCO ethanol", "CCÖ", "C(C)(C)(C)(C)C"]
    search = Search(sites=Sites(smiles=["CCN", *wrong, "CCC"], ids="abcdefg"), budget=2)
    assert all(f"Site {n}, {'abcdefg'[n]}: " in caplog.text for n in range(1, 6))
    assert not capfd.readouterr().err
    assert all(np.isnan(values[1:6]).all() for values in layers(search).values())
    assert {site.id for site in search.ask_batch(2)} == {"a", "g"}
    for given, cause in [(["ethanol"], "holds no SMILES"), ("CCO", "must list")]:
        with pytest.raises(DiffATDError, match=cause):
            Sites(smiles=given)
    with pytest.raises(DiffATDError, match="holds no SMILES"):
        table("smiles,x\nethanol,1\n")
    assert Sites(smiles=np.array([b"CCO"])).molecules == {"smiles": ["CCO"]}


def test_a_search_learns_from_the_structure():
    ends = ["C", "O", "N", "Cl", "C#N", "S(=O)(=O)N", "F", "Br", "C(=O)O", "OC"]
    smiles = [
        f"{'C' * n}{core}{end}" for n in range(1, 7) for core in ("", "c1ccc(cc1)") for end in ends
    ]
    search = Search(sites=Sites(smiles=smiles), budget=24)
    search.tell(5, outcome=1)
    while not search.done:
        site = search.ask()
        search.tell(site, outcome="S" in smiles[site.index])
    assert search.found >= 10  # Of 12, where chance finds 3.


def test_examples_give_a_hint_and_the_first_choice(cli):
    ours = [MORGAN.GetFingerprint(Chem.MolFromSmiles(one)) for one in ["Oc1ccccc1C", *SMILES]]
    hint = Sites(smiles=SMILES).like("Oc1ccccc1C")
    assert hint == pytest.approx(DataStructs.BulkTanimotoSimilarity(ours[0], ours[1:]))
    Path("a.smi").write_text("".join(f"{smiles} {name}\n" for name, smiles in NAMED.items()))
    cli("new", "a.atd", "--sites", "a.smi", "--budget", 2, "--like", "Oc1ccccc1C")
    assert json.loads(cli("ask", "a.atd", "--json"))[0]["id"] == "phenol"
    with pytest.raises(DiffATDError, match="example 'phenol' is no SMILES"):
        Sites(smiles=SMILES).like(["phenol"])


@pytest.mark.parametrize("header", ["", "smiles name\n", "SMILES\tID\n", "# From the store\n"])
@pytest.mark.parametrize("name", ["a.smi", "a.smi.gz"])
def test_a_smiles_file(header, name):
    gap = "\t" if "\t" in header else " "
    data = (header + "".join(f"{NAMED[one]}{gap}{one}\r\n" for one in NAMED)).encode()
    Path(name).write_bytes(gzip.compress(data) if name.endswith("gz") else data)
    sites = sites_from(read_columns(name), Choice())[0]
    assert (sites.ids, sites.molecules) == ([*NAMED], {"smiles": SMILES})


def test_an_sd_file_with_a_damaged_record(caplog):
    records = [
        f"{name}{Chem.MolToMolBlock(Chem.MolFromSmiles(smiles))}>  <Price>  (1)\n{n + 5}\n\n$$$$\n"
        for n, (name, smiles) in enumerate(NAMED.items())
    ]
    records[1] = records[1].replace("V2000", "").replace(" C ", " Xx")
    sites, roles = table("".join(records), "a.sdf")
    expected = [Chem.CanonSmiles(one) * (n != 1) for n, one in enumerate(SMILES)]
    assert (sites.ids, sites.molecules["smiles"], roles.details) == ([*NAMED], expected, ["Price"])
    assert "a.sdf, row 2: ''" in caplog.text


@pytest.mark.parametrize(
    ("cells", "found"),
    [
        (" ".join(SMILES), True),
        ("C1 C2 C3 C11", False),
        ("BCC FCC BCC B2", False),
        ("CO NO C(OH) Fe(CO)5", False),
    ],
)
def test_a_column_of_smiles_is_known_by_its_looks(cells, found):
    roles = table("what,x\n" + "".join(f"{cell},1\n" for cell in cells.split()))[1]
    assert roles.molecules == ["what"] * found


def test_a_reaction_has_several_molecules_and_may_lack_one():
    sites = table(
        "run,base,additive\na,CCN(CC)CC,c1ccno1\nb,C1CCNCC1,\nc,CN(C)C,CC#N\nd,CN(C)C,CC#N\n"
    )[0]
    known = layers(Search(sites=sites, budget=4))
    assert known["base smiles: rings (RDKit)"].tolist() == [0, 1, 0, 0]
    assert known["additive smiles: heavy atoms (RDKit)"].tolist() == [5, 0, 3, 3]


def test_a_suppliers_price_is_a_cost_and_its_stock_a_note(cli, caplog):
    rows = "CCO,Z1,$10,5 mg\nCCN,Z2,POA,0 mg\nC1CC,Z3,$5,1 mg\nc1ccccc1,Z4,$30,9 mg\n"
    Path("a.csv").write_text(f"Structure SMILES,Catalog No,Price,Stock\n{rows}")
    new = ["--sites", "a.csv", "--budget", 3, "--outcomes", "value"]
    assert "Molecules, as SMILES: Structure SMILES" in cli("new", "a.atd", *new)
    assert "a.csv, row 4: 'C1CC'" in caplog.text
    search = Search.open("a.atd")
    assert not {"Price", "Stock"} & {*search.status()["layers"]}
    cli("ask", "a.atd", "-n", 3, "--out", "plate.csv")
    assert search.status()["reserved"] == 10 + 30 + 30
    sheet = Path("plate.csv").read_text()
    assert ",Z1,CCO,Price $10; Stock 5 mg,,," in sheet
    Path("plate.csv").write_text(sheet.replace("5 mg,,,", "5 mg,,7,"))
    assert "not recorded" not in cli("tell", "a.atd", "plate.csv")
    assert [told.outcome for told in search.measurements] == [7]
    cli("new", "b.atd", *new, "--feature", "Price", "--feature", "Structure SMILES")
    assert {"Price", "fragment 0"} < {*Search.open("b.atd").status()["layers"]}
    cli("report", "a.atd")
    assert Path("a.html").read_text().count("<figure><img") == 3


def test_reopening_needs_no_rdkit_and_making_names_the_extra():
    Search(sites=Sites(smiles=SMILES), budget=3, path="a.atd").tell(0, outcome=1)
    Path("a.csv").write_text("id,smiles\na,CCO\n")
    code = "import sys; sys.modules['rdkit'] = None; from diffatd.cli import main; main()"

    def run(line):
        return subprocess.run(
            [sys.executable, "-c", code, *line.split()], capture_output=True, text=True
        )

    assert "smiles" in run("ask a.atd").stdout
    assert run("report a.atd").returncode == 0
    said = run("new b.atd --sites a.csv --budget 1").stderr
    assert "SMILES" in said
    assert "diffatd[chem]" in said
