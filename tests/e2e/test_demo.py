"""The command that `make demo` runs."""

import json
import subprocess
from pathlib import Path

import jsonschema

ROOT = Path(__file__).resolve().parents[2]


def test_the_demo_extracts_a_valid_record_from_each_document(surefoot, granite):
    make = ["make", "--dry-run", "--no-print-directory", "demo", f"BUILD={surefoot.parent}", f"DEMO_MODEL={granite}"]
    recipe = subprocess.run(make, cwd=ROOT, check=True, capture_output=True, text=True).stdout.splitlines()
    result = subprocess.run(recipe[-1], shell=True, cwd=ROOT, capture_output=True, text=True, timeout=600)
    assert result.returncode == 0, result.stderr

    records = {Path(line["source"]).name: line["record"] for line in map(json.loads, result.stdout.splitlines())}
    assert list(records) == sorted(path.name for path in (ROOT / "examples" / "invoices").iterdir())
    schema = json.loads((ROOT / "examples" / "invoice.schema.json").read_text())
    for record in records.values():
        jsonschema.validate(record, schema, format_checker=jsonschema.FormatChecker())
        assert record.keys() <= schema["properties"].keys()
    assert [record["total"] for record in records.values()] == [14.85, 96.5, 57.6, 251.55, 38]
    printed = records["print-shop.pdf"]
    assert (printed["seller"], printed["number"], printed["date"]) == ("Larkfield Print Works", "10482", "2026-05-06")
