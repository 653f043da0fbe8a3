"""Images, on SmolVLM-256M. Encoding one takes seconds, so most tests find theirs in the cache."""

import base64
import json
import socket
import struct
import subprocess
import zlib

import mcp_servers
import pytest
from conftest import pull
from references import ANSWERS, FOLDER, agrees
from serving import CHAT, serve, user

QUESTION = "Describe this picture."
TOTAL = {"type": "object", "properties": {"total": {"type": "number"}}, "required": ["total"]}


def encoded(name):
    return base64.b64encode((FOLDER / f"{name}.png").read_bytes()).decode()


def about(url, question=QUESTION):
    return user([{"type": "image_url", "image_url": {"url": url}}, {"type": "text", "text": question}])


def data_url(name):
    return "data:image/png;base64," + encoded(name)


def png_header(width, height):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    head = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0))
    return base64.b64encode(b"\x89PNG\r\n\x1a\n" + head + chunk(b"IDAT", b"") + chunk(b"IEND", b"")).decode()


@pytest.fixture(scope="module")
def seeing(surefoot):
    return pull(surefoot, "HuggingFaceTB/SmolVLM-256M-Instruct")


@pytest.fixture(scope="module")
def server(surefoot, seeing):
    with serve(surefoot, seeing, "--ctx", 8192) as running:
        yield running


def described(server, name):
    reply = server.chat(messages=about(data_url(name)), temperature=0, max_tokens=24)
    return reply["choices"][0]["message"]["content"], reply["usage"]


@pytest.mark.parametrize(("name", "word"), [("circle", "red"), ("square", "blue"), ("receipt", "")])
def test_pictures_are_told_apart_as_transformers_tells_them(server, name, word):
    text, usage = described(server, name)
    expected = ANSWERS["pictures"][name]
    assert usage["prompt_tokens"] == expected["prompt_tokens"]
    assert usage["prompt_tokens_details"]["cached_tokens"] < 10
    assert agrees(text, expected["tokens"], 0.5) and word in text, text
    again, usage = described(server, name)
    assert again == text and usage["prompt_tokens_details"]["cached_tokens"] > 500


def test_a_number_is_read_under_a_schema(server):
    messages = about(data_url("receipt"), "What is the total?")
    reply = server.chat(messages=messages, temperature=0, json_schema=TOTAL)
    assert json.loads(reply["choices"][0]["message"]["content"]) == {"total": 13.75}
    assert reply["timings"]["steps"] < reply["usage"]["completion_tokens"]


def test_every_protocol_takes_the_same_picture(server):
    expected = described(server, "receipt")[0]
    source = {"type": "base64", "media_type": "image/png", "data": encoded("receipt")}
    blocks = [{"type": "image", "source": source}, {"type": "text", "text": QUESTION}]
    reply = server.call("/v1/messages", {"messages": user(blocks), "temperature": 0, "max_tokens": 24})[1]
    assert reply["content"][0]["text"] == expected
    parts = [{"type": "input_image", "image_url": data_url("receipt")}, {"type": "input_text", "text": QUESTION}]
    reply = server.call("/v1/responses", {"input": user(parts), "temperature": 0, "max_output_tokens": 24})[1]
    assert reply["output"][0]["content"][0]["text"] == expected
    common = {"stream": False, "options": {"temperature": 0, "num_predict": 24}}
    message = {"role": "user", "content": QUESTION, "images": [encoded("receipt")]}
    assert server.call("/api/chat", common | {"messages": [message]})[1]["message"]["content"] == expected
    reply = server.call("/api/generate", common | {"prompt": QUESTION, "images": [encoded("receipt")]})[1]
    assert reply["response"] == expected


def test_only_the_bytes_of_a_sound_image_are_taken(server):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        for url, words in [
            (f"http://127.0.0.1:{listener.getsockname()[1]}/a.png", "no URL is fetched"),
            ((FOLDER / "circle.png").as_uri(), "no file is read"),
            (str(FOLDER / "circle.png"), "no file is read"),
            (base64.b64encode(b"plain text").decode(), "PNG"),
            (png_header(20000, 20000), "pixels"),
            (png_header(40000, 1), "200"),
            (png_header(64, 64), "damaged"),
        ]:
            status, reply = server.call(CHAT, {"messages": about(url), "max_tokens": 1})
            assert status in (400, 413) and words in reply["error"]["message"], reply
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_a_model_that_reads_only_text_refuses_by_name(surefoot, model):
    command = [surefoot, "run", model, "What?", "--image", FOLDER / "circle.png"]
    ran = subprocess.run(command, input="", capture_output=True, text=True)
    assert ran.returncode == 2 and "circle.png is an image, and this model reads only text" in ran.stderr


def test_a_picture_of_a_receipt_becomes_a_record(surefoot, seeing, tmp_path):
    (tmp_path / "total.json").write_text(json.dumps(TOTAL))
    command = [surefoot, "extract", seeing, FOLDER / "receipt.png", "--schema", tmp_path / "total.json"]
    assert json.loads(subprocess.check_output(command))["record"] == {"total": 13.75}


def test_chat_keeps_a_picture_for_later_turns(surefoot, seeing):
    lines = f"/image '{FOLDER / 'receipt.png'}'\nWhat is the total?\nWhat does the coffee cost?\n"
    said = subprocess.check_output([surefoot, "chat", seeing, "--max-tokens", "20"], input=lines, text=True)
    assert "13.75" in said and "3.5" in said


def test_a_tools_image_reaches_a_model_that_can_see(surefoot, seeing, tmp_path):
    config = mcp_servers.write_config(tmp_path / "mcp.json", sdk=mcp_servers.sdk("--picture"))
    store = ["--store", tmp_path / "store.db"]
    flags = ["--mcp-config", config, "--allow", "receipt", "--require-tool", "--max-steps", "2", "--max-tokens", "40"]
    subprocess.run([surefoot, "agent", seeing, "What is the total on the receipt?", *flags, *store], input="")
    entries = json.loads(subprocess.check_output([surefoot, "conversations", "export", "last", *store]))["entries"]
    result = next(entry for entry in entries if entry["kind"] == "result")
    assert (result["result"], result["images"]) == ("[image]", [encoded("receipt")])
    first, second = [
        entry["usage"]["prompt_tokens"] for entry in entries if entry["kind"] != "outcome" and "usage" in entry
    ]
    assert second - first > 9 * 64


def test_an_encoder_that_is_not_beside_its_model_can_be_named(surefoot, seeing, tmp_path):
    (tmp_path / "alone.gguf").symlink_to(seeing)
    command = [surefoot, "run", tmp_path / "alone.gguf", "What is the total?", "--image", FOLDER / "receipt.png"]
    assert "reads only text" in subprocess.run(command, input="", capture_output=True, text=True).stderr
    [encoder] = seeing.parent.glob("mmproj-*")
    assert "13.75" in subprocess.check_output([*command, "--mmproj", encoder], input="", text=True)
