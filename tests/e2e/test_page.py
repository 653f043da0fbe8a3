"""The page, in Debian's Chromium, against a real server and model."""

import base64
import csv
import gzip
import io
import json
import os
import shutil
import subprocess
import sys
import urllib.request

import pytest
from conftest import ROOT, pull
from playwright.sync_api import expect, sync_playwright
from references import FOLDER
from serving import CHAT, serve, user

expect.set_options(timeout=180_000)
MARKUP = '<img src="/leak" onerror="window.leaked = 1"><script>window.leaked = 1</script>'
GUEST = (
    "type: object\nproperties: {guest: {type: string}, nights: {type: integer, maximum: 30}}\nrequired: [guest, nights]"
)


@pytest.fixture(scope="module")
def browser():
    # No name resolves, so it reaches loopback only.
    flags = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags, env={"PATH": os.defpath})


@pytest.fixture(scope="module")
def server(surefoot, granite):
    with serve(surefoot, granite) as running:
        yield running


@pytest.fixture
def page(browser):
    """It must end with no error, no breach of the content security policy and no request for a path in MARKUP."""
    context = browser.new_context(
        viewport={"width": 1360, "height": 900}, permissions=["clipboard-read", "clipboard-write"]
    )
    opened, faults = context.new_page(), []
    opened.set_default_timeout(180_000)
    opened.on("pageerror", lambda error: faults.append(error))
    opened.on("console", lambda line: "Content Security" in line.text and faults.append(line.text))
    opened.on("request", lambda request: "leak" in request.url and faults.append(request.url))
    yield opened
    assert not faults and opened.evaluate("window.leaked") is None
    context.close()


def button(page, name):
    return page.get_by_role("button", name=name)


def cell(page, text):
    return page.get_by_role("gridcell", name=text).first


def add_files(page, **files):
    given = [{"name": name, "mimeType": "text/plain", "buffer": data} for name, data in files.items()]
    page.get_by_label("Add files").set_input_files(given)


def use_schema(page, text):
    button(page, "JSON Schema").click()
    page.get_by_label("JSON Schema, in JSON or YAML").fill(text)


def exported(page, kind):
    with page.expect_download() as download:
        button(page, f"Export {kind}").click()
    return download.value.path().read_text(encoding="utf-8-sig")


def say(page, text):
    page.get_by_label("Message", exact=True).fill(text)
    page.keyboard.press("Enter")


def assert_accessible(page):
    modules = subprocess.check_output([ROOT / "scripts" / "node_env.sh"], text=True).strip()
    with open(f"{modules}/axe-core/axe.min.js") as axe:
        page.evaluate(axe.read())
    for scheme, width in [("dark", 390), ("light", 1360)]:
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size({"width": width, "height": 900})
        found = page.evaluate("axe.run({preload: false})")["violations"]
        assert [
            (each["id"], each["nodes"][0]["html"]) for each in found if each["impact"] in ("serious", "critical")
        ] == []
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_the_example_is_extracted_reviewed_by_keyboard_exported_and_kept(page, server):
    page.goto(server.url)
    assert_accessible(page)
    button(page, "Extract 4 documents").click()
    expect(page.get_by_text("4 of 4 extracted")).to_be_visible()
    cell(page, "Speichenglück").click()
    expect(page.locator("mark")).to_have_text("Fahrradwerkstatt Speichenglück")
    assert_accessible(page)

    for key in ("ArrowRight", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_label("total", exact=True)).to_be_focused()
    page.keyboard.type("a lot\n")
    expect(page.get_by_role("alert")).to_contain_text("/total")
    page.keyboard.press("Control+a")
    page.keyboard.type("-12345678901234567890.10\n")
    expect(cell(page, "-12345678901234567890.10")).to_be_focused()

    page.reload()
    records = [json.loads(line, parse_float=str) for line in exported(page, "JSONL").splitlines()]
    assert (records[1]["record"]["total"], records[1]["reviewed"]) == ("-12345678901234567890.10", ["/total"])
    rows = list(csv.DictReader(io.StringIO(exported(page, "CSV"))))
    assert [row["total"] for row in rows] == [str(each["record"]["total"]) for each in records]

    doubts = sum(
        float(field["confidence"]) < 0.5 and pointer not in each["reviewed"]
        for each in records
        for pointer, field in each["fields"].items()
    )
    button(page, f"Review {doubts} doubtful").click()
    for left in reversed(range(doubts)):
        expect(page.locator(".value.current textarea")).to_be_focused()
        page.keyboard.press("Enter")
        expect(page.locator("td.doubtful")).to_have_count(left)


def test_mistakes_in_a_schema_show_while_it_is_typed(page, server):
    page.goto(server.url)
    page.get_by_label("Name of field 2").fill("seller")
    expect(page.get_by_role("alert")).to_have_text("Another field has this name.")
    expect(button(page, "Extract 4")).to_be_disabled()
    for text, words in [('{"type": "object",}', "line 1"), ('{"type": "strnig"}', "#/type"), (GUEST, "is valid")]:
        use_schema(page, text)
        expect(page.locator("#schema-verdict")).to_contain_text(words)


def test_files_as_people_save_them_and_markup_that_stays_text(page, server):
    page.goto(server.url)
    use_schema(page, GUEST)
    text = f"😀 {MARKUP}\r\nThe guest Maria Santos stays 3 nights."
    add_files(page, **{"=1+1.txt": text.encode("utf-16"), f"{MARKUP[:16]}.zip": b"PK\3\4\0\0\xff"})
    button(page, "Extract 2 documents").click()
    cell(page, "Maria Santos").click()
    expect(page.locator("mark")).to_have_text("Maria Santos")
    expect(page.get_by_label("The document", exact=True)).to_contain_text(MARKUP)
    assert "'=1+1.txt" in exported(page, "CSV")

    cell(page, "Failed").click()
    expect(page.get_by_role("alert")).to_contain_text("binary file")
    sent = []
    page.on("request", lambda request: "v1/extract" in request.url and sent.append(request.post_data_json["file"]))
    with page.expect_response("**/v1/extract"):
        button(page, "Retry").click()
    assert [file.partition(",")[2] for file in sent] == [base64.b64encode(b"PK\3\4\0\0\xff").decode()]


def test_a_thousand_records_are_shown_a_page_at_a_time(page, server):
    page.goto(server.url)
    use_schema(page, '{"properties": {"kind": {"const": "note"}}, "required": ["kind"], "type": "object"}')
    add_files(page, **{f"{number}.txt": b"a" for number in range(1000)})
    button(page, "Extract 1000 documents").click()
    expect(page.get_by_text("1000 of 1000 extracted")).to_be_visible()
    page.reload()
    page.get_by_role("rowheader", name="0.txt", exact=True).click()
    for _ in range(19):
        page.keyboard.press("PageDown")
    expect(page.get_by_role("rowheader", name="950.txt")).to_be_focused()
    assert page.get_by_role("row").count() == 51 and len(exported(page, "JSONL").splitlines()) == 1000


def test_chat_streams_stops_retries_and_survives_a_reload(page, server):
    page.goto(server.url + "/#chat")
    assert_accessible(page)
    say(page, "What is the capital of France?")
    reply = page.get_by_label("Reply", exact=True).last
    expect(reply).to_contain_text("a step")
    expect(reply).to_contain_text("Paris")

    page.get_by_role("combobox", name="Constraint").select_option("Regular expression")
    page.get_by_label("The constraint's text").fill("([a-z]{1,9} [0-9]{1,4} ){2000}")
    page.get_by_label("Temperature").fill("2")
    cancelled = server.metric('requests_total{outcome="cancelled"}')
    say(page, "Go on.")
    expect(page.locator(".turn > pre")).to_be_visible()
    button(page, "Stop").click()
    expect(reply).to_contain_text("Stopped")

    page.get_by_label("The constraint's text").fill("It is Paris, of course")
    page.get_by_label("Colour each token").check()
    button(page, "Retry").click()
    expect(reply.locator(".origin.forced").first).to_be_visible()
    expect(reply).to_contain_text("a step")
    assert server.metric('requests_total{outcome="cancelled"}') == cancelled + 1
    page.reload()
    expect(reply.locator(".tokens")).to_have_text("It is Paris, of course")
    assert page.get_by_label("Reply", exact=True).count() == 2
    assert_accessible(page)

    page.get_by_role("link", name="Status").click()
    expect(page.get_by_role("row", name="granite")).to_contain_text("Loaded")
    assert_accessible(page)


def test_a_tool_is_called_and_its_result_goes_back(page, server):
    page.goto(server.url + "/#chat")
    button(page, "A tool call").click()
    expect(page.locator(".call")).to_contain_text('"Oslo"')
    page.get_by_label("Result of get_weather").fill("17 degrees, with rain")
    button(page, "Send the results").click()
    expect(page.get_by_label("Reply", exact=True).nth(1)).to_contain_text("17")


def test_a_models_markdown_is_shown_and_its_markup_is_not_run(page, server):
    text = f"**Bold** [a](javascript:alert(1)) [b](https://example.com) ![c](/leak)\n\n{MARKUP}\n\n- `one`"
    chunk = {"choices": [{"delta": {"content": text, "reasoning_content": "Hmm."}, "finish_reason": "stop"}]}
    page.route("**" + CHAT, lambda route: route.fulfill(body=f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n"))
    page.goto(server.url + "/#chat")
    say(page, MARKUP)
    reply = page.get_by_label("Reply", exact=True)
    expect(reply).to_contain_text(MARKUP)
    assert reply.locator("strong, li code").all_inner_texts() == ["Bold", "one"]
    assert reply.locator("a, img").all_inner_texts() == ["b"]
    expect(page.get_by_text("Hmm.")).to_be_hidden()
    page.get_by_text("Reasoning").click()
    expect(page.get_by_text("Hmm.")).to_be_visible()


def test_a_key_is_asked_for_and_copied_code_runs_without_holding_it(page, surefoot, model):
    with serve(surefoot, model, "--api-key", "sesame") as locked:
        page.goto(locked.url + "/#chat")
        for key in ("wrong", "sesame"):
            page.get_by_label("API key").fill(key)
            button(page, "Connect").click()
            expect(page.get_by_text("That key was refused.")).to_be_visible(visible=key == "wrong")
        expect(page.get_by_label("Model")).to_have_value(model.name)
        hard = 'it\'s "$(true)" \\ END é'
        page.get_by_role("combobox", name="Constraint").select_option("One of")
        page.get_by_label("The constraint's text").fill(hard)
        say(page, "Hi\nEND\n")
        button(page, "Copy as code").click()
        assert_accessible(page)
        for language, program in [("curl", "sh"), ("Python", sys.executable)]:
            button(page, language).click()
            page.get_by_role("button", name="Copy", exact=True).click()
            expect(page.get_by_text("Copied.")).to_be_visible()
            code = page.evaluate("navigator.clipboard.readText()")
            printed = subprocess.check_output(
                [program], input=code, text=True, env={"SUREFOOT_API_KEY": "sesame", "PATH": os.defpath}
            )
            assert "sesame" not in code and json.loads(printed)["choices"][0]["message"]["content"] == hard


def test_work_goes_on_when_a_server_that_went_away_is_back(page, surefoot, model):
    with serve(surefoot, model) as first:
        page.goto(first.url)
        button(page, "Extract 4 documents").click()
        expect(page.get_by_text("to go")).to_be_visible()
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    with serve(surefoot, model, "--port", first.port):
        expect(page.get_by_text("4 of 4 extracted")).to_be_visible()
        expect(page.get_by_role("alert")).to_have_count(0)


def test_a_model_is_chosen_and_one_that_sees_takes_an_image(page, surefoot, model):
    seeing = pull(surefoot, "HuggingFaceTB/SmolVLM-256M-Instruct")
    with serve(surefoot, model, seeing) as both:
        page.goto(both.url + "/#chat")
        expect(page.get_by_label("Model")).to_have_value(model.name)
        expect(page.get_by_label("Add an image")).to_have_count(0)
        page.get_by_label("Model").select_option(seeing.name)
        page.get_by_label("Add an image").set_input_files(FOLDER / "receipt.png")
        expect(page.get_by_alt_text("Remove image 1")).to_be_visible()
        say(page, "What is the total?")
        expect(page.get_by_label("Reply", exact=True)).to_contain_text("13.75")


def test_the_page_is_small_strict_and_can_be_switched_off(server, surefoot, model):
    def get(path):
        return urllib.request.urlopen(urllib.request.Request(server.url + path, headers={"Accept": "text/html"}))

    assert sum(len(gzip.compress(get(path).read())) for path in ("/", "/ui/page.js", "/ui/page.css")) < 300_000
    policy = get("/").headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy and "unsafe" not in policy
    with serve(surefoot, model, "--no-ui") as bare:
        assert bare.call("/", headers={"Accept": "text/html"})[1] == server.call("/")[1] == "Ollama is running"
        assert bare.call("/ui/page.js")[0] == 404


def test_the_pages_routes_serve_programs_too(server, surefoot, granite):
    pdf, schema = ROOT / "examples/invoices/print-shop.pdf", ROOT / "examples/invoice.schema.json"
    expected = json.loads(subprocess.check_output([surefoot, "extract", granite, pdf, "--schema", schema]))
    body = {"schema": json.loads(schema.read_text()), "file": base64.b64encode(pdf.read_bytes()).decode()}
    reply = server.call("/v1/extract", body)[1]
    assert (reply["record"], reply["fields"]) == (expected["record"], expected["fields"])
    assert "either text or file" in server.call("/v1/extract", body | {"text": "a"})[1]["error"]["message"]
    verdict = server.call("/v1/check", {"schema": GUEST, "instance": '{"guest": "A", "nights": 31}'})[1]
    assert (verdict["violation"]["pointer"], verdict["violation"]["keyword"]) == ("/nights", "maximum")
    choice = server.chat(messages=user("Hi"), structured_outputs={"regex": "a 🦊 b"}, trace=True)["choices"][0]
    assert "".join(token["text"] for token in choice["trace"]) == "a 🦊 b"
