"""An agent that works with the tools of MCP servers, and shows each call.

Usage: python agent.py MODEL mcp.json "Which commit was the last?" --allow git_log
"""

import argparse
import json
import sys
from typing import Any

import surefoot


def show(event: dict[str, Any]) -> None:
    if event["event"] == "after_tool":
        print(f"{event['name']}({json.dumps(event['arguments'])}) -> {event['result'][:200]}", file=sys.stderr)


parser = argparse.ArgumentParser(description="An agent that works with the tools of MCP servers.")
parser.add_argument("model")
parser.add_argument("servers", help="a JSON file with mcpServers")
parser.add_argument("task")
parser.add_argument("--allow", action="append", required=True, help="a glob over the tools that may run")
arguments = parser.parse_args()

with surefoot.Agent(
    surefoot.Model(arguments.model),
    mcp_config=[arguments.servers],
    allow=arguments.allow,
    require_tool=True,
    sampling={"max_tokens": 256},
    hook=show,
) as agent:
    outcome = agent.run(arguments.task)

if outcome.outcome != "done":
    sys.exit(f"{outcome.outcome}: {outcome.reason}")
print(outcome.answer)
