"""A build for GPUs, on a GPU or on Mesa's lavapipe. pytest takes this file only by name."""

import json
import os
import re

import pytest
from offloading import TEXT, UpToNearTies, extract_booking, guest_in, perplexity, printed_json, run

NO_DRIVER = {"VK_ICD_FILENAMES": "/nowhere", "VK_DRIVER_FILES": "/nowhere", "CUDA_VISIBLE_DEVICES": ""}


def test_every_layer_is_on_the_gpu_by_default(surefoot, model):
    done = extract_booking(surefoot, model, "--verbose")
    assert guest_in(done) == "Maria Santos"
    assert "offloaded 31/31 layers to GPU" in done.stderr
    assert printed_json(surefoot, "inspect", model)["kernels"]["instruction_set"] is None


def test_the_other_layers_run_on_our_kernels(surefoot, model):
    assert guest_in(extract_booking(surefoot, model, "--gpu-layers=8")) == "Maria Santos"
    assert 0.5 < printed_json(surefoot, "inspect", model, "--gpu-layers=8")["kernels"]["coverage"] < 0.7


@pytest.mark.parametrize("layers", [1, 8, 99])
def test_any_split_computes_what_the_cpu_does(surefoot, model, layers):
    on_cpu = perplexity(surefoot, model, "--gpu-layers=0")
    assert perplexity(surefoot, model, f"--gpu-layers={layers}") == pytest.approx(on_cpu, rel=0.05)


def test_speculation_takes_fewer_steps_to_the_same_answer(surefoot, model):
    body = {"messages": [{"role": "user", "content": f"Repeat this sentence: {TEXT}"}], "logprobs": True}
    line = json.dumps({"custom_id": "one", "body": body | {"temperature": 0, "max_tokens": 30}})
    fast, plain = (
        run(surefoot, "run", model, "--batch=-", "--stats", f"--speculate={mode}", input=line)
        for mode in ["auto", "off"]
    )
    first, second = (UpToNearTies(json.loads(done.stdout)["response"]["choices"]) for done in [fast, plain])
    assert first == second
    assert float(re.search(r"([\d.]+) tokens a step", fast.stderr)[1]) > 1.2


def test_without_a_driver_it_runs_on_the_cpu_and_says_so_once(surefoot, model):
    command = [surefoot, "run", model, "What is the capital of France?", "--max-tokens=20"]
    done = run(*command, env=os.environ | NO_DRIVER)
    assert "Paris" in done.stdout
    [line] = done.stderr.splitlines()
    assert line.endswith("running on the CPU")
    assert run(*command, "--gpu-layers=0", env=os.environ | NO_DRIVER).stderr == ""
    assert "--gpu-layers needs a GPU" in run(*command, "--gpu-layers=3", env=os.environ | NO_DRIVER).stderr
