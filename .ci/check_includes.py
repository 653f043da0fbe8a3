"""Checks that each folder includes only the folders before it, and that each dependency stays in its own folders.

The public headers and the examples must build against an installed tree, so they include no folder and no dependency.
The one argument, if given, is the root of the tree to check.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

PUBLIC = ("include", "examples")

# A pattern for a dependency's headers, and the folders that may include them.
CONFINED = {
    r"(llama|ggml|gguf)[\w/-]*\.h": {"kernels", "model", "hub", "chat"},
    r"mtmd[\w-]*\.h": {"model"},
    r"jinja/.*": {"chat"},
    r"llguidance\.h": {"constraint"},
    r"sqlite3\.h": {"agent"},
    r"boost/.*": {"server"},
    r"CLI/.*": {"cli"},
    r"surefoot/.*": {"capi", *PUBLIC},
}


def folders_in_order(root: Path) -> list[Path]:
    """The folders of src/ and apps/, as CMakeLists.txt lists them."""
    text = (root / "CMakeLists.txt").read_text()
    libraries = re.findall(r"set\(SUREFOOT_FOLDERS ([^)]*)\)", text)[0].split()
    programs = re.findall(r"surefoot_add_folders\(apps ([^)]*)\)", text)[0].split()
    return [root / "src" / name for name in libraries] + [root / "apps" / name for name in programs]


def faults_in(header: str, folder: str, forbidden: set[str]) -> Iterator[str]:
    parts = header.split("/")
    if parts[0] in forbidden or ".." in parts:
        allowed = "the public and the standard headers" if folder in PUBLIC else "the folders before it"
        yield f"{folder} may include only {allowed}, not {header}"
    for pattern, folders in CONFINED.items():
        if re.fullmatch(pattern, header) and folder not in folders:
            yield f"{header} belongs in {', '.join(sorted(folders))}"


def includes_in(folder: Path) -> Iterator[tuple[Path, int, str]]:
    for path in sorted(folder.rglob("*")):
        if path.suffix in {".c", ".cpp", ".h", ".hpp", ".inc"}:
            for number, line in enumerate(path.read_text().splitlines(), 1):
                if match := re.match(r'\s*#\s*include\s*[<"]([^>"]+)', line):
                    yield path, number, match[1]


def faults(root: Path) -> Iterator[str]:
    folders = folders_in_order(root)
    names = [folder.name for folder in folders]
    forbidden = {folder: set(names[index + 1 :]) for index, folder in enumerate(folders)}
    forbidden |= {root / name: {*names, "fmt", "nlohmann"} for name in PUBLIC}
    for folder in sorted({*root.glob("src/*/"), *root.glob("apps/*/")} - forbidden.keys()):
        yield f"{folder.relative_to(root)}: CMakeLists.txt does not list this folder"
    for folder, later in forbidden.items():
        for path, number, header in includes_in(folder):
            for fault in faults_in(header, folder.name, later):
                yield f"{path.relative_to(root)}:{number}: {fault}"


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent.parent)) or None)
