"""The requests that cost the server most for their size. Each must be served or refused without harm to others."""

import json

CHAT = "/v1/chat/completions"
COMPLETIONS = "/v1/completions"

AMBIGUOUS = 'start: e "§"\ne: e e | C\nC: /[a-z ]/\n'
DEAD_BRANCH = 'start: "Paris" | "capital" A B\nA: /a+/\nB: /ab/\n'


def ref(name):
    return {"$ref": f"#/$defs/{name}"}


def closed(**properties):
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def expression(leaf):
    """Four alternatives that all descend into the same member, so a naive validator takes 4^depth steps."""
    nodes = [closed(left=ref("n"), op={"const": op}) for op in "+-*/"]
    return {"$defs": {"n": {"anyOf": [*nodes, leaf]}}, **ref("n")}


def nested(depth, leaf):
    for _ in range(depth):
        leaf = {"left": leaf, "op": "+"}
    return leaf


def wide(count):
    return {"type": "object", "properties": {f"p{i}": {"type": "string"} for i in range(count)}}


def chain(count, link):
    """`link` makes each definition from a reference to the next."""
    definitions = {f"d{i}": link(ref(f"d{i + 1}")) for i in range(count)}
    return {"$defs": {**definitions, f"d{count}": {"type": "null"}}, **ref("d0")}


def oversized_schemas():
    """By name: schemas that are past a limit."""
    return {
        "70,000 properties": wide(70_000),
        "20,000 definitions in a chain of members": chain(20_000, lambda on: closed(next=on)),
        "20,000 definitions in a chain of items": chain(20_000, lambda on: {"type": "array", "items": on}),
        "20,000 definitions in a chain of references": chain(20_000, lambda on: on),
        "references that double 40 times": chain(40, lambda on: {"anyOf": [on, on]}),
        "70,000 required keys": {"type": "object", "required": [f"p{i}" for i in range(70_000)]},
        "a constant of 70,000 items": {"const": list(range(70_000))},
        "a key of 1 MB above 20,000 properties": closed(**{"k" * 1_000_000: wide(20_000)}),
        "60,000 key patterns": {"patternProperties": {f"^p{i}$": True for i in range(60_000)}},
        "300 huge patterns": {"allOf": [{"pattern": f"(\\p{{L}}{{{i + 20}}}x){{20}}"} for i in range(300)]},
        "10,000 strings for a backtracking pattern": {
            "enum": [f"{'a' * 17}{i}" for i in range(10_000)],
            "pattern": "^(a|a)*\\1$",
        },
        "50,000 numbers that round to one double": {
            "$schema": "http://json-schema.org/draft-04/schema#",
            "enum": [10**40 + i for i in range(50_000)],
        },
    }


def oversized_grammars():
    """By name: grammars that are past a limit."""
    return {
        "100,000 Lark lexemes": "start: " + " | ".join(f'"w{i}"' for i in range(100_000)),
        "100,000 Lark rules": "start: r0\n"
        + "".join(f'r{i}: "a" r{i + 1} | "b"\n' for i in range(100_000))
        + 'r100000: "c"',
        "100,000 GBNF rules": "root ::= r0\n"
        + "".join(f'r{i} ::= "a" r{i + 1} | "b"\n' for i in range(100_000))
        + 'r100000 ::= "(" root ")"',
    }


def worst_requests():
    """A list of (name, route, body), where a body is a dict, or bytes to send as they are."""

    def complete(name, max_tokens=16, prompt="The capital of France is", **fields):
        return name, COMPLETIONS, {"prompt": prompt, "temperature": 0, "max_tokens": max_tokens, **fields}

    def chat(name, **fields):
        return name, CHAT, {"messages": [{"role": "user", "content": "Hi"}], "max_tokens": 8, **fields}

    def tools(count, parameters):
        return [{"type": "function", "function": {"name": f"t{i}", "parameters": parameters}} for i in range(count)]

    pair = {"type": "array", "items": {"type": "integer"}, "minItems": 2, "maxItems": 2, "uniqueItems": True}
    return [
        complete(
            "an invalid answer under nested alternatives",
            max_tokens=118,
            prompt=(json.dumps(nested(7, [1, 1])) + "\n") * 3,
            json_schema=expression(pair),
        ),
        *(complete(name, json_schema=schema) for name, schema in oversized_schemas().items()),
        *(complete(name, grammar=grammar) for name, grammar in oversized_grammars().items()),
        complete("5,000 properties", json_schema=wide(5_000)),
        complete("200,000 unknown keywords", json_schema={f"keyword{i}": 1 for i in range(200_000)}),
        complete("a constant beyond 64 bits", max_tokens=32, json_schema={"const": 10**20 + 1}),
        complete("an ambiguous grammar", max_tokens=400, grammar=AMBIGUOUS),
        complete("a dead branch", grammar=DEAD_BRANCH),
        complete("a lexeme that dictates text without end", grammar="start: A B\nA: /a+/\nB: /ab/"),
        complete("a rule that dictates text without end", grammar='start: r\nr: "a" r'),
        complete("ambiguous rules that dictate text without end", grammar='start: e d\ne: e e | "a"\nd: d "z"'),
        complete("a lexeme that swallows the next", grammar='start: TEXT "END"\nTEXT: /.+/'),
        complete("a regex of 2^30 states", max_tokens=64, structured_outputs={"regex": "[a-z ]*[aeiou][a-z ]{30}"}),
        complete("a regex of nested counts", structured_outputs={"regex": "((a{1,1000}b?){1,1000}c?){1,1000}"}),
        chat("512 tools of 500 properties", tools=tools(512, wide(500))),
        chat("513 tools", tools=tools(513, wide(1))),
        ("JSON 100,000 levels deep", CHAT, b"[" * 100_000),
        (
            "a number of a million digits",
            COMPLETIONS,
            b'{"prompt": "a", "json_schema": {"const": 0.%s}}' % (b"7" * 10**6),
        ),
    ]
