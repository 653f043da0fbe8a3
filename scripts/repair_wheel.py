"""Makes a manylinux wheel of one that pip built on Debian: with the libraries that it needs, and their licences."""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path


def run(module: str, *arguments: str | Path) -> None:
    # patchelf lies beside this Python.
    path = f"{Path(sys.executable).parent}:/usr/bin:/bin"
    subprocess.run([sys.executable, "-m", module, *arguments], check=True, env={"PATH": path})


def add_licences(tree: Path) -> None:
    """For the packages that auditwheel lists as the sources of its copies."""
    [listing] = tree.glob("*.dist-info/sboms/auditwheel.cdx.json")
    folder = tree / "surefoot" / "licenses" / "libraries"
    folder.mkdir()
    for component in json.loads(listing.read_text())["components"]:
        if not component["purl"].startswith("pkg:deb/"):
            continue
        text = Path("/usr/share/doc", component["name"], "copyright").read_text()
        (folder / f"{component['name']}.txt").write_text(text)
        for name in re.findall(r"/usr/share/common-licenses/([\w.-]*\w)", text):
            if (common := Path("/usr/share/common-licenses", name)).exists():
                (folder / name).write_text(common.read_text())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wheel", type=Path)
    parser.add_argument("folder", type=Path, help="where the result goes")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as work:
        run("auditwheel", "repair", "--wheel-dir", work, arguments.wheel)
        run("wheel", "unpack", "--dest", work, *Path(work).glob("*.whl"))
        [tree] = Path(work).glob("*/")
        add_licences(tree)
        run("wheel", "pack", "--dest-dir", arguments.folder, tree)


if __name__ == "__main__":
    main()
