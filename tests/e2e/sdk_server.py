"""An MCP server on the official Python SDK.

Usage: sdk_server.py [--http] [--json] [--old] [--picture] [--tls PEM_FILE]

The SDK speaks both generations of the protocol. With --old, what belongs to the new one never reaches it.
"""

import json
import os
import socket
import sys
import threading
from pathlib import Path
from typing import Annotated

import anyio
import uvicorn
from mcp.server import MCPServer
from mcp.server.mcpserver import Context, Image
from mcp.server.mcpserver.exceptions import ToolError
from pydantic import BaseModel, Field

server = MCPServer(
    "sdk-server", instructions="Sums are in doubloons." if "--picture" in sys.argv else None, log_level="WARNING"
)


class Weather(BaseModel):
    city: str
    celsius: float


@server.tool()
def add(a: int, b: int) -> int:
    """Adds two whole numbers."""
    return a + b


@server.tool()
def weather(city: Annotated[str, Field(json_schema_extra={"x-mcp-header": "City"})]) -> Weather:
    """Gives the weather in a city."""
    return Weather(city=city, celsius=21.5)


@server.tool()
def fail() -> str:
    """Always fails."""
    raise ToolError("the disk is full")


@server.tool()
def crash() -> str:
    """Ends the server."""
    print("out of cheese", file=sys.stderr, flush=True)
    os._exit(3)


@server.tool()
async def wait(note: str, context: Context) -> str:
    """Waits until it is cancelled, and then creates the file `note`."""
    await context.report_progress(0)
    try:
        await anyio.sleep_forever()
    finally:
        Path(note).touch()


if "--picture" in sys.argv:

    @server.tool()
    def receipt() -> Image:
        """Shows the receipt."""
        return Image(Path(__file__).parent / "reference" / "receipt.png")


def keep_probes_from_standard_input():
    original = os.fdopen(os.dup(0), "rb")
    answers = os.dup(1)
    reader, writer = os.pipe()
    os.dup2(reader, 0)

    def forward():
        with os.fdopen(writer, "wb") as passed:
            for line in original:
                message = json.loads(line)
                if message.get("method") == "server/discover":
                    error = {"code": -32602, "message": "Invalid request parameters"}
                    os.write(
                        answers, json.dumps({"jsonrpc": "2.0", "id": message["id"], "error": error}).encode() + b"\n"
                    )
                else:
                    passed.write(line)
                    passed.flush()

    threading.Thread(target=forward, daemon=True).start()


def serve_http():
    inner = server.streamable_http_app(json_response="--json" in sys.argv)

    async def app(scope, receive, send):
        if "--old" in sys.argv and (b"mcp-protocol-version", b"2026-07-28") in scope.get("headers", []):
            await send({"type": "http.response.start", "status": 400})
            await send({"type": "http.response.body"})
        else:
            await inner(scope, receive, send)

    listener = socket.create_server(("127.0.0.1", 0))
    print(f"listening on 127.0.0.1:{listener.getsockname()[1]}", file=sys.stderr, flush=True)
    certificate = sys.argv[-1] if "--tls" in sys.argv else None
    uvicorn.Server(uvicorn.Config(app, log_level="warning", ssl_certfile=certificate)).run([listener])


if __name__ == "__main__":
    if "--http" in sys.argv:
        serve_http()
    else:
        if "--old" in sys.argv:
            keep_probes_from_standard_input()
        server.run()
