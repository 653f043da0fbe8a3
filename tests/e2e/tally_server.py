"""An MCP server that starts at once. Its one tool appends the server's process id to tally.txt, and then sleeps."""

import json
import os
import sys
import time


def answer(method):
    if method == "initialize":
        info = {"name": "tally", "version": "1"}
        return {"result": {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": info}}
    if method == "tools/list":
        return {"result": {"tools": [{"name": "tally", "inputSchema": {"type": "object", "properties": {}}}]}}
    if method != "tools/call":
        return {"error": {"code": -32601, "message": "Method not found"}}
    with open("tally.txt", "a") as tally:
        print(os.getpid(), file=tally)
    time.sleep(float(sys.argv[1]))
    return {"result": {"content": [{"type": "text", "text": "Counted."}]}}


for line in sys.stdin:
    request = json.loads(line)
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"]} | answer(request["method"])), flush=True)
