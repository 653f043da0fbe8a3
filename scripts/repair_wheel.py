"""Makes a manylinux wheel of one that pip built on Debian: with the libraries that it needs, and their licences."""

import argparse
import re
import subprocess
import sys
import tempfile
from pathlib import Path


def run(module: str, *arguments: str | Path) -> None:
    # patchelf lies beside this Python.
    path = f"{Path(sys.executable).parent}:/usr/bin:/bin"
    subprocess.run([sys.executable, "-m", module, *arguments], check=True, env={"PATH": path})


def query(*arguments: str) -> str:
    return subprocess.run(["dpkg-query", *arguments], check=True, capture_output=True, text=True).stdout


def add_licences(tree: Path) -> None:
    """Of the Debian package of each copy. auditwheel's own list lacks those that dpkg knows under /lib."""
    folder = tree / "surefoot" / "licenses" / "libraries"
    folder.mkdir()
    for copy in (tree / "surefoot.libs").iterdir():
        package = query("--search", "*/" + re.sub(r"-[0-9a-f]{8}\.", ".", copy.name) + "*").partition(":")[0]
        source = query("--show", "--showformat=${source:Package} ${source:Version}\n", package).splitlines()[0]
        text = Path("/usr/share/doc", package, "copyright").read_text()
        (folder / f"{package}.txt").write_text(f"Built from the source package {source}.\n\n{text}")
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
