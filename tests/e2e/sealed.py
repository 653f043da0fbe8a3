"""A server and other people's clients, in a network namespace that has only loopback.

with sealed(surefoot, model) as server:
    printed = server.run([sys.executable, "client.py"], OPENAI_BASE_URL=server.url + "/v1")
"""

import contextlib
import os
import re
import shutil
import subprocess
import sys
import tempfile

from serving import Server, serve

# Brings loopback up (SIOCSIFFLAGS with IFF_UP), and becomes the program that its arguments name.
LOOPBACK_UP = """import fcntl, os, socket, struct, sys
fcntl.ioctl(socket.socket(), 0x8914, struct.pack("16sH22x", b"lo", 1))
assert [name for _, name in socket.if_nameindex()] == ["lo"]
os.execv(sys.argv[1], sys.argv[1:])"""
UNSHARE = ["unshare", "--user", "--map-root-user", "--net", sys.executable, "-c", LOOPBACK_UP]
GET = "import sys, urllib.request; print(urllib.request.urlopen(sys.argv[1]).read().decode())"

NO_TELEMETRY = {
    "DO_NOT_TRACK": "1",
    "OTEL_SDK_DISABLED": "true",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "LANGSMITH_TRACING": "false",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "HF_HUB_OFFLINE": "1",
    "RAY_USAGE_STATS_ENABLED": "0",
}


class Sealed:
    def __init__(self, server: Server, home):
        self.url, self.log, self.pid = server.url, server.log, server.process.pid
        self.home = home

    def run(self, command, cwd=None, timeout=900, **variables):
        """What a client prints. It gets an empty home, and no variables but a plain PATH, these and NO_TELEMETRY."""
        enter = [shutil.which("nsenter"), f"--target={self.pid}", "--user", "--net", "--preserve-credentials"]
        program = shutil.which(command[0])
        assert program, f"{command[0]} is not installed"
        path = os.pathsep.join([os.path.dirname(program), os.defpath])
        done = subprocess.run(
            [*enter, program, *map(str, command[1:])],
            env={"HOME": self.home, "PATH": path, **NO_TELEMETRY, **variables},
            cwd=cwd or self.home,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=timeout,
        )
        assert done.returncode == 0, f"{done.stdout}\n{done.stderr}\nThe server's log:\n{self.log.read_text()}"
        return done.stdout

    def metric(self, name):
        text = self.run([sys.executable, "-c", GET, self.url + "/metrics"])
        return float(re.search(rf"^surefoot_{re.escape(name)} (\S+)$", text, re.MULTILINE)[1])


@contextlib.contextmanager
def sealed(surefoot, model, *options):
    """`model` is a path, since nothing can be pulled from inside."""
    with tempfile.TemporaryDirectory() as home, serve(surefoot, model, *options, launcher=UNSHARE) as server:
        yield Sealed(server, home)
