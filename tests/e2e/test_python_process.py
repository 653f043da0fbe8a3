"""The Python package in a process of its own: Ctrl-C, exit and fork."""

import signal

import pytest
from python_package import run_python, start_python

PRELUDE = """
import os, signal, sys, threading, time
import surefoot

def load():
    return surefoot.Model(sys.argv[1], threads=1, context=8192)

def ready(*_):
    if not started.is_set():
        started.set()
        print("ready", flush=True)

def nap():
    ready()
    while True:
        time.sleep(0.01)

def read():
    for _ in model.stream("Hi", **endless):
        ready()

def agent(**options):
    return surefoot.Agent(model, store=False, **options)

def steps(processor):
    sequence = model.sequence("Once", ignore_eos=True)
    while True:
        sequence.generate_next_token_with(processor)

started = threading.Event()
endless = {"ignore_eos": True, "max_tokens": 8000}
"""

# None of these ends within the tests' patience, unless it is stopped.
BUSY = {
    "chat": "model.chat('Hi', processor=ready, **endless)",
    "stream": "read()",
    "prefill": "(sequence := model.sequence('word ' * 8000), ready(), sequence.generate_next_token())",
    "steps": "steps(ready)",
    "agent": "agent(hook=ready, sampling={'max_tokens': 8000, 'logit_bias': {100: 100}}).run('Hi')",
    "tool": "agent(tools=[nap], require_tool=True).run('Take a nap.')",
    "load": "[(ready(), load()) and None for _ in range(10**6)]",
}


@pytest.mark.parametrize("work", BUSY.values(), ids=BUSY)
def test_ctrl_c_interrupts_and_leaves_the_model_usable(model, work):
    script = f"""{PRELUDE}
model = load()
try:
    {work}
except KeyboardInterrupt:
    print(model.complete("a b c d e f", temperature=0, max_tokens=1)["choices"][0]["text"])
"""
    with start_python("-c", script, model) as process:
        try:
            assert process.stdout.readline() == "ready\n", process.stderr.read()
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=120) == (" g\n", "")
        finally:
            process.kill()
    assert process.returncode == 0


def test_exit_is_clean_with_open_handles_and_busy_threads(model):
    script = f"""{PRELUDE}
model = surefoot.Model(sys.argv[1], threads=1, parallel=5)
stream = model.stream("Hi", processor=lambda *_: None, **endless)
snapshot = model.sequence("Hi").freeze()
for work in {list(BUSY.values())}:
    # Each has its own event.
    scope = dict(globals())
    exec({PRELUDE!r}, scope)
    threading.Thread(target=eval, args=(work, scope), daemon=True).start()
    scope["started"].wait()
sys.exit(7)
"""
    assert run_python("-c", script, model) == (7, "ready\n" * len(BUSY), "")


def test_a_child_of_fork_gets_an_error_and_exits_cleanly(model):
    script = f"""{PRELUDE}
model = load()
stream = model.stream("Hi", **endless)
if os.fork() == 0:
    try:
        model.chat("Hi")
    except surefoot.Error as error:
        print(error.code)
else:
    print(os.wait()[1], bool(next(stream)))
"""
    assert run_python("-W", "ignore", "-c", script, model) == (0, "wrong_order\n0 True\n", "")
