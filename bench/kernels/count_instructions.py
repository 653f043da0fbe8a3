"""Counts the Arm instructions for 100 multiply-adds of a product, on surefoot's kernels and on llama.cpp's.

It reads qemu's log of a cross-compiled product_repeater, and takes a run with one product from a run with two. An
instruction count is no time: it knows nothing of ports, latencies or memory.
"""

import argparse
import os
import re
import subprocess
from pathlib import Path

MULTIPLY_ADDS = 256 * 1024  # for each token


def executed(command: list[str], isa: str) -> int:
    """The sum over the blocks that ran. qemu lists a block's instructions once, before it first runs it."""
    qemu = ["qemu-aarch64", "-cpu", "max", "-d", "in_asm,exec,nochain", "-D", "/dev/stdout"]
    sizes: dict[bytes, int] = {}
    listed = total = 0
    with subprocess.Popen([*qemu, *command], stdout=subprocess.PIPE, env=os.environ | {"SUREFOOT_ISA": isa}) as process:
        for line in process.stdout or []:
            if line.startswith(b"0x"):
                listed += 1
            elif line.startswith(b"Trace"):
                block = line.split(b" ", 3)[2]
                if listed:
                    sizes[block], listed = listed, 0
                total += sizes[block]
    if process.returncode != 0:
        raise SystemExit(f"{command} failed")
    return total


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a build folder for Arm")
    parser.add_argument("--formats", nargs="+", default=["q4_0", "q8_0", "q4_K", "q6_K"])
    parser.add_argument("--tokens", nargs="+", type=int, default=[1, 3, 8, 32])
    arguments = parser.parse_args()
    commands = (arguments.build / "compile_commands.json").read_text()
    root = re.findall(r"--sysroot=(\S+)", commands)[0]
    program = ["-L", root, str(arguments.build / "bench" / "kernels" / "product_repeater")]

    print("| | " + " | ".join(map(str, arguments.tokens)) + " |")
    for isa in ("neon", "neon_i8mm"):
        for name in arguments.formats:
            cells = []
            for tokens in arguments.tokens:
                counts = []
                for kernels in ("auto", "stock"):
                    once, twice = (executed([*program, kernels, name, str(tokens), times], isa) for times in "12")
                    counts.append(f"{100 * (twice - once) / (MULTIPLY_ADDS * tokens):.1f}")
                cells.append(" / ".join(counts))
            print(f"| {isa}, {name} | " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    main()
