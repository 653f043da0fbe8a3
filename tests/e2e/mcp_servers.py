"""Real MCP servers, each as its entry under `mcpServers`.

everything() and filesystem(folder) are the official servers, which speak revision 2025-11-25. sdk() is sdk_server.py,
which speaks 2026-07-28 unless it is given "--old". The forms over HTTP are context managers, which run the server.
"""

import contextlib
import functools
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from serving import wait_until

TESTS = Path(__file__).resolve().parents[1]
NODE = ["node", "--import", (TESTS / "node" / "preload.mjs").as_uri()]
# Tests change HOME and the XDG variables, which must not move the cache.
ORIGINAL_ENVIRONMENT = dict(os.environ)


@functools.cache
def official(package):
    """The script of an npm package of the MCP project. The packages are installed the first time."""
    script = TESTS.parent / "scripts" / "node_env.sh"
    modules = subprocess.check_output([script], text=True, env=ORIGINAL_ENVIRONMENT).strip()
    return f"{modules}/@modelcontextprotocol/{package}/dist/index.js"


def everything():
    """Has echo(message), get-sum(a, b), get-tiny-image() and others."""
    return {"command": "node", "args": [official("server-everything")]}


def filesystem(folder):
    """Has read_text_file(path), write_file(path, content), list_directory(path) and others."""
    return {"command": "node", "args": [official("server-filesystem"), str(folder)]}


def sdk(*flags):
    """Has add(a, b), weather(city), fail(), crash() and wait(note)."""
    return {"command": sys.executable, "args": [str(TESTS / "e2e" / "sdk_server.py"), *flags]}


def everything_over_http():
    return _listening([*NODE, official("server-everything"), "streamableHttp"])


def sdk_over_http(*flags):
    """With "--json", its replies are never streams."""
    return _listening([sys.executable, *sdk("--http", *flags)["args"]])


def write_config(path, **servers):
    """Writes a file for --mcp-config, and returns its path."""
    path.write_text(json.dumps({"mcpServers": servers}))
    return path


@contextlib.contextmanager
def _listening(command):
    with tempfile.NamedTemporaryFile() as log:
        process = subprocess.Popen(command, stdout=log, stderr=log, env=os.environ | {"PORT": "0"})

        def address():
            said = Path(log.name).read_text()
            assert process.poll() is None, said
            return re.search(r"listening on (127\.0\.0\.1:\d+)\n", said)

        try:
            wait_until(address)
            yield {"type": "http", "url": f"http://{address()[1]}/mcp"}
        finally:
            process.kill()
            process.wait()
