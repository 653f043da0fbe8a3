"""The command that `make demo` runs."""

import json
import subprocess
from pathlib import Path

import jsonschema

ROOT = Path(__file__).resolve().parents[2]


def test_the_demo_extracts_a_valid_record(surefoot, model):
    make = ["make", "--dry-run", "--no-print-directory", "demo", f"BUILD={surefoot.parent}", f"DEMO_MODEL={model}"]
    recipe = subprocess.run(make, cwd=ROOT, check=True, capture_output=True, text=True).stdout.splitlines()
    result = subprocess.run(recipe[-1], shell=True, cwd=ROOT, capture_output=True, text=True, timeout=600)
    assert result.returncode == 0, result.stderr

    record = json.loads(result.stdout)
    schema = json.loads((ROOT / "examples" / "booking.schema.json").read_text())
    jsonschema.validate(record, schema, format_checker=jsonschema.FormatChecker())
    assert record["guest_name"] == "Maria Santos"
