"""Checks that each folder includes only the folders before it, and that each dependency stays in its own folders."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# A pattern for a dependency's headers, and the folders that may include them.
CONFINED = {
    r"(llama|ggml|gguf)[\w/-]*\.h": {"kernels", "model", "hub", "chat"},
    r"jinja/.*": {"chat"},
    r"llguidance\.h": {"constraint"},
}


def folders_in_order() -> list[Path]:
    """The folders of src/ and apps/, as CMakeLists.txt lists them."""
    text = (ROOT / "CMakeLists.txt").read_text()
    libraries = re.findall(r"set\(SUREFOOT_FOLDERS ([^)]*)\)", text)[0].split()
    programs = re.findall(r"surefoot_add_folders\(apps ([^)]*)\)", text)[0].split()
    return [ROOT / "src" / name for name in libraries] + [ROOT / "apps" / name for name in programs]


def faults_in(path: Path, folder: str, later: set[str]) -> Iterator[str]:
    for number, line in enumerate(path.read_text().splitlines(), 1):
        match = re.match(r'\s*#\s*include\s*[<"]([^>"]+)', line)
        if not match:
            continue
        header = match[1]
        place = f"{path.relative_to(ROOT)}:{number}"
        if header.split("/")[0] in later | {".."}:
            yield f"{place}: {folder} may include only the folders before it, not {header}"
        for pattern, allowed in CONFINED.items():
            if re.fullmatch(pattern, header) and folder not in allowed:
                yield f"{place}: {header} belongs in {', '.join(sorted(allowed))}"


def faults() -> Iterator[str]:
    folders = folders_in_order()
    for folder in sorted([*ROOT.glob("src/*/"), *ROOT.glob("apps/*/")]):
        if folder not in folders:
            yield f"{folder.relative_to(ROOT)}: CMakeLists.txt does not list this folder"
            continue
        later = {other.name for other in folders[folders.index(folder) + 1 :]}
        for path in sorted(folder.rglob("*")):
            if path.suffix in {".c", ".cpp", ".h", ".hpp", ".inc"}:
                yield from faults_in(path, folder.name, later)


if __name__ == "__main__":
    sys.exit("\n".join(faults()) or None)
