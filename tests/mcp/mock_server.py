"""An MCP server that misbehaves to order. It writes down what it receives, and its tools do what their names say.

Usage: mock_server.py JOURNAL SETTINGS

SETTINGS is a JSON object:
  http     serve HTTP on a loopback port, which it prints
  era      "new", or the revision that `initialize` gives
  probe    what an old server does with server/discover: "refuse", "ignore", "hang" or "die"
  late     a new server answers its first probe only when the next message has come
  pages    the results of tools/list, by cursor; "first" is for no cursor, and "endless" makes them up
  sse      reply with streams of events
  moved    the Location of a redirect from /mcp
  expired  the status for a session that is unknown
"""

import json
import os
import sys
import time

JOURNAL, SETTINGS = sys.argv[1], json.loads(sys.argv[2])
ERA = SETTINGS.get("era", "2025-11-25")
sessions = set()


def record(entry):
    with open(JOURNAL, "a") as journal:
        journal.write(json.dumps(entry) + "\n")


def result(request, value):
    return {"jsonrpc": "2.0", "id": request["id"], "result": value}


def error(request, code, text, **more):
    return {"jsonrpc": "2.0", "id": request["id"], "error": {"code": code, "message": text, **more}}


def said(request, text):
    return result(request, {"content": [{"type": "text", "text": text}]})


def encoded(message):
    return message if isinstance(message, bytes) else json.dumps(message).encode()


def respond(request):
    """The messages that a request gets."""
    method, params = request.get("method"), request.get("params", {})
    if method is None or "id" not in request:
        return []
    if method == "server/discover":
        probe = SETTINGS.get("probe", "refuse")
        if ERA == "new":
            return [result(request, {"supportedVersions": ["2026-07-28"], "capabilities": {}})]
        if probe == "die":
            os._exit(1)
        if probe == "hang":
            sys.stdin.read()
        return [error(request, -32601, "Method not found")] if probe == "refuse" else []
    if method == "initialize":
        if ERA == "new":
            return [error(request, -32022, "Unsupported", data={"supported": ["2026-07-28"]})]
        return [result(request, {"protocolVersion": ERA, "capabilities": {}})]
    if method == "tools/list":
        pages = SETTINGS.get("pages", {"first": {"tools": []}})
        if pages == "endless":
            return [result(request, {"tools": [], "nextCursor": str(request["id"])})]
        return [result(request, pages[params.get("cursor", "first")]) if pages else error(request, -32601, "No")]
    return call(request, params["name"], params["arguments"]) if method == "tools/call" else [result(request, {})]


def call(request, tool, arguments):
    if tool == "give":
        return [result(request, arguments)]
    if tool == "write":  # each character is one byte, and @ is the request's id
        return [line.replace("@", str(request["id"])).encode("latin-1") for line in arguments["lines"]]
    if tool == "large":
        return [said(request, "x" * arguments["bytes"])]
    if tool == "variable":
        return [said(request, os.environ.get(arguments["name"], "unset"))]
    if tool == "ask":
        return [{"jsonrpc": "2.0", "id": "q", **arguments}, said(request, "asked")]
    if tool == "form":
        if "inputResponses" in request["params"]:
            return [said(request, json.dumps(request["params"]["inputResponses"]["f"]))]
        asked = {"method": "elicitation/create", "params": {"message": "Sure?", "requestedSchema": arguments}}
        return [result(request, {"resultType": "input_required", "inputRequests": {"f": asked}})]
    if tool == "die":
        print("last words", os.environ.get("TOKEN", ""), file=sys.stderr, flush=True)
        os._exit(3)
    if tool == "hang":
        time.sleep(600)
    if tool == "forget":
        sessions.clear()
    if tool == "chatter":
        print("warning\n" * 30_000, file=sys.stderr, flush=True)
    return [] if tool == "ignore" else [said(request, str(os.getpid()))]


def serve_stdio():
    held = []
    for line in sys.stdin.buffer:
        request = json.loads(line)
        record(request)
        held += respond(request)
        if not SETTINGS.pop("late", False) or request["method"] != "server/discover":
            sys.stdout.buffer.write(b"".join(encoded(message) + b"\n" for message in held))
            sys.stdout.buffer.flush()
            held.clear()


def serve_http():
    from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

    postponed = {}

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def log_message(self, *_):
            pass

        def send(self, status, body=b"", kind="application/json", **headers):
            self.send_response(status)
            for name, value in {"Content-Type": kind, "Content-Length": len(body), **headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

        def stream(self, messages, start=b"", **headers):
            events = b"".join(b"data: " + encoded(message) + b"\r\n\r\n" for message in messages)
            self.send(200, start + events, "text/event-stream; charset=utf-8", **headers)

        def do_GET(self):
            resumed = self.headers["Last-Event-ID"]
            if resumed:
                record({"method": "GET", "headers": dict(self.headers)})
            self.stream([said(postponed[resumed], "resumed")]) if resumed else self.send(405)

        def do_DELETE(self):
            record({"method": "DELETE", "headers": dict(self.headers)})
            self.send(200)

        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if self.path == "/mcp" and "moved" in SETTINGS:
                return self.send(307, Location=SETTINGS["moved"])
            if self.headers["Mcp-Session-Id"] not in {None, *sessions}:
                return self.send(SETTINGS.get("expired", 404), b"No valid session")
            record(request | {"headers": dict(self.headers)})

            tool = request.get("params", {}).get("name")
            if tool == "status":
                quoted = f"bad token {self.headers.get('Authorization', ' ').split(' ')[1]} for {self.path}"
                return self.send(request["params"]["arguments"]["status"], quoted.encode(), "text/plain")
            if tool == "routed" and not self.headers["Mcp-Param-Region"]:
                return self.send(400, encoded(error(request, -32020, "Header mismatch")))
            if tool == "disconnect":
                self.close_connection = True
                return None
            if tool == "postpone":
                postponed["event-1"] = request
                return self.stream([], b"id: event-1\nretry: 10\ndata:\n\n")

            headers = {}
            if request.get("method") == "initialize" and ERA != "new":
                headers["Mcp-Session-Id"] = f"session-{request['id']}"
                sessions.add(headers["Mcp-Session-Id"])
            messages = respond(request)
            if messages and SETTINGS.get("sse"):
                return self.stream(messages, b": hello\n\n", **headers)
            return self.send(200, encoded(messages[-1]), **headers) if messages else self.send(202)

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    print(server.server_port, flush=True)
    server.serve_forever()


serve_http() if SETTINGS.get("http") else serve_stdio()
