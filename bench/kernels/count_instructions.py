"""Counts the Arm instructions for 100 multiply-adds of a product, on surefoot's kernels and on llama.cpp's.

It reads qemu's log of a cross-compiled marked_products. A count is no time: it knows nothing of ports, latencies or
memory.
"""

import argparse
import os
import re
import subprocess
from pathlib import Path

MULTIPLY_ADDS = 256 * 1024  # for each token


def counts_between_marks(command: list[str], isa: str) -> list[int]:
    """qemu names each block as it runs, and lists its instructions before the first time."""
    qemu = ["qemu-aarch64", "-cpu", "max", "-d", "in_asm,exec,nochain", "-D", "/dev/stdout"]
    sizes: dict[bytes, int] = {}
    counts = [0]
    listed = 0
    with subprocess.Popen([*qemu, *command], stdout=subprocess.PIPE, env=os.environ | {"SUREFOOT_ISA": isa}) as process:
        for line in process.stdout or []:
            if line.startswith(b"0x"):
                listed += 1
            elif line.startswith(b"Trace"):
                block = line.split(b" ", 3)[2]
                if listed:
                    sizes[block], listed = listed, 0
                counts[-1] += sizes[block]
                if line.endswith(b" surefoot_mark\n"):
                    counts.append(0)
    if process.returncode != 0:
        raise SystemExit(f"{command} failed")
    return counts[1::2]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a build folder for Arm")
    parser.add_argument("--formats", nargs="+", default=["q4_0", "q8_0", "q4_K", "q6_K"])
    parser.add_argument("--tokens", nargs="+", type=int, default=[1, 3, 8, 32])
    arguments = parser.parse_args()
    root = re.findall(r"--sysroot=(\S+)", (arguments.build / "compile_commands.json").read_text())[0]
    program = ["-L", root, str(arguments.build / "bench" / "kernels" / "marked_products")]

    print("| | " + " | ".join(map(str, arguments.tokens)) + " |")
    for isa in ("neon", "neon_i8mm"):
        rows = [f"| {isa}, {name} |" for name in arguments.formats]
        for tokens in arguments.tokens:
            counts = counts_between_marks([*program, str(tokens), *arguments.formats], isa)
            shares = [100 * count / (MULTIPLY_ADDS * tokens) for count in counts]
            for index, (ours, stock) in enumerate(zip(shares[::2], shares[1::2], strict=True)):
                rows[index] += f" {ours:.1f} / {stock:.1f} |"
        print("\n".join(rows), flush=True)


if __name__ == "__main__":
    main()
