#include "mcp/client.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/wait.h>

#include <csignal>
#include <cstdlib>
#include <optional>
#include <utility>

#include "base/process.h"
#include "base/text.h"
#include "base/text_file.h"
#include "mcp/event_stream.h"
#include "support/captured_log.h"
#include "support/expect_error.h"
#include "support/scratch_folder.h"

namespace surefoot::mcp {
namespace {

using namespace std::chrono_literals;
using ::testing::HasSubstr;
using ::testing::Not;
using Texts = std::vector<std::string>;

Json json(std::string_view text) { return parse_json(text, "the test's JSON"); }

// mock_server.py, which explains the settings and the tools.
class Mock {
public:
    explicit Mock(const std::string& settings = "{}") : journal_(folder_.write("journal", "")) {
        const std::string script = SUREFOOT_SOURCE_DIR "/tests/mcp/mock_server.py";
        config = {.name = "mock", .command = {"python3", "-S", script, journal_, settings}};
        if (!json(settings).contains("http")) return;
        server_.emplace(Process::Options{.command = std::exchange(config.command, {})});
        std::string port;
        while (!port.ends_with('\n')) {
            const Process::Output output = server_->read(1s);
            if (output.ended) throw std::runtime_error("the mock server ended: " + output.errors);
            port += output.out;
        }
        config.url = "http://127.0.0.1:" + std::string(trim(port)) + "/mcp";
    }
    Mock(const Mock&) = delete;
    Mock& operator=(const Mock&) = delete;
    ~Mock() { stop(); }

    void stop() {
        if (server_) server_->stop(0ms);
    }

    // "" stands for the answers to the server's own requests.
    std::vector<Json> received(const std::string& method) const {
        std::vector<Json> messages = all();
        std::erase_if(messages, [&](const Json& message) { return message.value("method", "") != method; });
        return messages;
    }

    Texts methods() const {
        Texts names;
        for (const Json& message : all()) names.push_back(message.value("method", ""));
        return names;
    }

    // For cancelling a request once it has arrived.
    Cancelled has_received(const std::string& text) const {
        return [this, text] { return contains(read_text_file(journal_), text); };
    }

    ServerConfig config;

private:
    std::vector<Json> all() const {
        std::vector<Json> messages;
        LineReader lines(journal_);
        while (const std::optional<std::string> line = lines.next()) messages.push_back(json(*line));
        return messages;
    }

    testing::ScratchFolder folder_;
    std::string journal_;
    std::optional<Process> server_;
};

std::string pid_of(Client& client) { return client.call("pid", {}).text; }

std::string written(Client& client, const Texts& lines) { return client.call("write", {{"lines", lines}}).text; }

std::string reply_with(const std::string& text) {
    return R"({"jsonrpc":"2.0","id":@,"result":{"content":[{"type":"text","text":")" + text + "\"}]}}";
}

Texts names_of(const std::vector<ToolInfo>& tools) {
    Texts names;
    for (const ToolInfo& tool : tools) names.push_back(tool.name);
    return names;
}

std::string failure_of(Client& client, const std::string& tool, const Json& arguments = {}) {
    try {
        return "no failure, but " + client.call(tool, arguments).text;
    } catch (const Error& error) {
        return error.what();
    }
}

TEST(Revisions, TheNewOneTravelsInEachRequest) {
    const Mock mock(R"({"era": "new"})");
    Client client(mock.config);
    pid_of(client);
    EXPECT_EQ(client.revision(), "2026-07-28");
    const Json meta = mock.received("tools/call").at(0)["params"]["_meta"];
    EXPECT_EQ(meta["io.modelcontextprotocol/protocolVersion"], "2026-07-28");
    EXPECT_EQ(meta["io.modelcontextprotocol/clientCapabilities"], Json::object());
}

TEST(Revisions, AnOldServerIsInitializedAndChoosesItsOwn) {
    const Mock mock(R"({"era": "2024-11-05"})");
    Client client(mock.config);
    pid_of(client);
    EXPECT_EQ(client.revision(), "2024-11-05");
    EXPECT_EQ(mock.methods(), (Texts{"server/discover", "initialize", "notifications/initialized", "tools/call"}));
    EXPECT_FALSE(mock.received("tools/call").at(0)["params"].contains("_meta"));
}

TEST(Revisions, AnOldServerMayIgnoreTheProbeOrHangOrDieOnIt) {
    for (const std::string probe : {"ignore", "hang", "die"}) {
        Mock mock(R"({"probe": ")" + probe + "\"}");
        mock.config.probe_timeout = 50ms;
        Client client(mock.config);
        EXPECT_NO_THROW(pid_of(client)) << probe;
        EXPECT_EQ(client.revision(), "2025-11-25");

        EXPECT_ERROR(client.call("die", {}), Network, "exit status 3");
        EXPECT_NO_THROW(pid_of(client));
        EXPECT_EQ(mock.received("server/discover").size(), 1U) << "a restart needs no probe";
    }
}

TEST(Revisions, ANewServerMayBeSlowToAnswerTheProbe) {
    Mock mock(R"({"era": "new", "late": true})");
    mock.config.probe_timeout = 50ms;
    Client client(mock.config);
    pid_of(client);
    EXPECT_EQ(client.revision(), "2026-07-28");
}

TEST(Revisions, AnUnknownOneIsNamed) {
    const Mock mock(R"({"era": "2031-01-01"})");
    EXPECT_ERROR(Client(mock.config).list_tools(), Network, R"(speaks the revision "2031-01-01")");
}

TEST(Starting, SaysWhyItFailed) {
    EXPECT_ERROR(Client({.name = "a", .command = {"no-such-program"}}).list_tools(), NotFound,
                 "MCP server \"a\": cannot start no-such-program");
    EXPECT_ERROR(
        Client({.name = "a", .command = {"sh", "-c", "echo '\033[31mno key\033[0m' >&2; exit 7"}}).list_tools(),
        Network, "ended with exit status 7; its standard error: no key");
    EXPECT_ERROR(Client({.name = "a", .command = {"sh", "-c", "cat >/dev/null"}, .start_timeout = 200ms}).list_tools(),
                 Network, "not ready within 0.2 s");
    EXPECT_ERROR(Client({.name = "a", .command = {"npx -y server"}}).list_tools(), NotFound, "belong in \"args\"");
    Client mute({.name = "a", .command = {"sh", "-c", "cat >/dev/null"}});
    EXPECT_ERROR(mute.list_tools([] { return true; }), Network, "cancelled");
}

TEST(Starting, ShowsNoSecretOfTheCommand) {
    const Texts command{"sh",        "-c",      "echo \"$@\" >&2", "sh",
                        "--api-key", "hunter2", "--token=hunter3", "db://me:hunter4@host",
                        "public"};
    EXPECT_ERROR(Client({.name = "a", .command = command}).list_tools(), Network,
                 "--api-key *** --token=*** db://me:***@host public");
}

TEST(Starting, PassesOnOnlyTheVariablesThatAProgramNeeds) {
    setenv("SUREFOOT_TEST_KEY", "ours", 1);
    setenv("LC_PAPER", "C", 1);
    Mock mock;
    mock.config.environment = {{"GIVEN", "a=b c"}};
    Client client(mock.config);
    EXPECT_EQ(client.call("variable", {{"name", "SUREFOOT_TEST_KEY"}}).text, "unset");
    EXPECT_EQ(client.call("variable", {{"name", "LC_PAPER"}}).text, "C");
    EXPECT_EQ(client.call("variable", {{"name", "GIVEN"}}).text, "a=b c");
}

TEST(Listing, FollowsEveryCursorAndLeavesOutWhatIsMalformed) {
    const Mock mock(R"({"pages": {
        "first": {"tools": [{"name": "a", "description": "A", "inputSchema": {"z": 1, "a": 2}}, 7], "nextCursor": ""},
        "": {"tools": [], "nextCursor": "x"},
        "x": {"tools": [{"name": "b", "inputSchema": "none"}, {"name": "c"}, {"name": "a"}], "nextCursor": null}}})");
    const testing::CapturedLog log;
    const std::vector<ToolInfo> tools = Client(mock.config).list_tools();
    ASSERT_EQ(names_of(tools), (Texts{"a", "c"}));
    EXPECT_EQ(tools[0].description, "A");
    EXPECT_EQ(dump_compact(tools[0].input_schema), R"({"z":1,"a":2})");
    EXPECT_EQ(dump_compact(tools[1].input_schema), R"({"type":"object"})");
    EXPECT_THAT(log.text(), HasSubstr("\"b\" that is left out"));
    EXPECT_THAT(log.text(), HasSubstr("it has no name"));
}

TEST(Listing, AlwaysEnds) {
    const Mock circle(R"({"pages": {"first": {"tools": [{"name": "a"}], "nextCursor": "first"}}})");
    EXPECT_EQ(names_of(Client(circle.config).list_tools()), Texts{"a"});
    const Mock endless(R"({"pages": "endless"})");
    EXPECT_ERROR(Client(endless.config).list_tools(), TooLarge, "1000 pages");
    const Mock without(R"({"pages": {}})");
    EXPECT_TRUE(Client(without.config).list_tools().empty());
}

TEST(Listing, KeepsOnlyTheToolsThatTheEntryWants) {
    Mock mock(R"({"pages": {"first": {"tools": [{"name": "a"}, {"name": "b"}, {"name": "c"}]}}})");
    mock.config.included_tools = Texts{"a", "b", "typo"};
    mock.config.excluded_tools = {"a"};
    const testing::CapturedLog log;
    EXPECT_EQ(names_of(Client(mock.config).list_tools()), Texts{"b"});
    EXPECT_THAT(log.text(), HasSubstr("has no tool \"typo\""));
}

TEST(Results, EveryKindOfContentBecomesText) {
    const Mock mock;
    Client client(mock.config);
    const CallResult result = client.call("give", json(R"({"isError": true, "content": [
        {"type": "text", "text": "one"},
        {"type": "image", "mimeType": "image/png", "data": "QUJDRA=="},
        {"type": "audio", "data": "QUJD"},
        {"type": "resource_link", "uri": "file:///a", "name": "a"},
        {"type": "resource", "resource": {"uri": "file:///b", "text": "two"}},
        {"type": "resource", "resource": {"uri": "file:///c", "blob": "QQ=="}},
        {"type": "hologram"}]})"));
    EXPECT_TRUE(result.is_error);
    EXPECT_EQ(result.text,
              "one\n[image: image/png, 4 bytes, not shown]\n[audio: 3 bytes, not shown]\n[link: file:///a, a]\n"
              "[resource: file:///b]\ntwo\n[resource: file:///c, 1 bytes, not shown]\n"
              "[content of an unknown kind: hologram, not shown]");
    EXPECT_EQ(client.call("give", Json::object()).text, "");
}

TEST(Results, StructuredContentIsAddedWhenItSaysMore) {
    const Mock mock;
    Client client(mock.config);
    const auto shown = [&](const std::string& text, const char* structured) {
        const Json block{{"type", "text"}, {"text", text}};
        return client.call("give", {{"content", Json::array({block})}, {"structuredContent", json(structured)}}).text;
    };
    EXPECT_EQ(shown("", R"({"a": [1]})"), R"({"a": [1]})");
    EXPECT_EQ(shown("Found 1 user", R"([{"name": "Ada"}])"), "Found 1 user\n[{\"name\": \"Ada\"}]");
    EXPECT_EQ(shown("Found 1 user", R"(["花子"])"), "Found 1 user\n[\"花子\"]");
    EXPECT_EQ(shown("Found 15 of them", R"({"id": 5})"), "Found 15 of them\n{\"id\": 5}");
    EXPECT_EQ(shown(R"({ "a":"Z\u00fcrich" })", R"({"a": "Zürich"})"), R"({ "a":"Z\u00fcrich" })");
    EXPECT_EQ(shown("say \"x\"\n", R"({"result": "say \"x\"\n"})"), "say \"x\"\n");
}

TEST(Results, AProtocolErrorFailsOnlyItsCall) {
    const Mock mock;
    Client client(mock.config);
    const std::string pid = pid_of(client);
    EXPECT_ERROR(written(client, {R"({"jsonrpc":"2.0","id":@,"error":{"code":-32602,"message":"Unknown tool"}})"}),
                 Network, "MCP server \"mock\" answered with error -32602: Unknown tool");
    EXPECT_ERROR(written(client, {R"({"jsonrpc":"2.0","id":@,"result":7})"}), Network, "without a result");
    EXPECT_ERROR(written(client, {R"({"jsonrpc":"2.0","id":@,"result":{"content":[)"}), Network, "malformed reply");
    EXPECT_ERROR(client.call("give", {{"resultType", "task"}}), Unsupported, "\"task\"");
    EXPECT_EQ(pid_of(client), pid);
}

TEST(Results, NoiseAndSloppyJsonCostNothing) {
    const Mock mock;
    Client client(mock.config);
    EXPECT_EQ(written(client, {"Server ready", "", "ÿþ", "[1, 2]", R"({"id":@,"level":"info"})", std::string(2000, '['),
                               R"({"jsonrpc":"2.0","id":9999,"result":{}})",
                               R"({"jsonrpc":"2.0","id":null,"error":{"code":-32601}})",
                               R"({"jsonrpc":"2.0","id":@,"method":"tools/call"})", reply_with("a") + "\r"}),
              "a");
    EXPECT_EQ(written(client, {"Loading... " + reply_with("b")}), "b");
    EXPECT_EQ(written(client, {"[" + reply_with("c") + "]"}), "c");
    EXPECT_EQ(written(client, {reply_with(R"(ÿ \ud83d \ud83d\ude00 \\ud83d NaN)")}), "\uFFFD \uFFFD 😀 \\ud83d NaN");
    EXPECT_EQ(written(client, {R"({"jsonrpc":"2.0","id":"@","result":{"structuredContent":[NaN,-Infinity]}})"}),
              "[null, null]");
    EXPECT_NO_THROW(client.call("chatter", {}));
    EXPECT_TRUE(mock.received("").empty());
}

TEST(Results, AHugeOneFailsOnlyItsCall) {
    for (const char* settings : {"{}", R"({"http": true})"}) {
        const Mock mock(settings);
        Client client(mock.config);
        EXPECT_EQ(client.call("large", {{"bytes", 300'000}, {"padding", std::string(300'000, 'y')}}).text.size(),
                  300'000U);
        EXPECT_ERROR(client.call("large", {{"bytes", 33 << 20}}), Network, "more than 32 MiB");
        EXPECT_NO_THROW(pid_of(client));
    }
}

TEST(Recovery, ADeathCostsOneCallWhichIsNotRepeated) {
    Mock mock;
    mock.config.environment = {{"TOKEN", "s3cret-value"}};
    const testing::CapturedLog log(LogLevel::Debug);
    Client client(mock.config);
    EXPECT_ERROR(client.call("die", {}), Network, "ended with exit status 3; its standard error: last words ***");
    EXPECT_THAT(log.text(), HasSubstr("last words ***"));
    EXPECT_EQ(mock.received("tools/call").size(), 1U);
    EXPECT_NO_THROW(pid_of(client));
}

TEST(Recovery, ADeathBetweenCallsCostsNothing) {
    const Mock mock;
    Client client(mock.config);
    const std::string pid = pid_of(client);
    kill(std::stoi(pid), SIGKILL);
    siginfo_t ending{};
    waitid(P_PID, std::stoi(pid), &ending, WEXITED | WNOWAIT);
    EXPECT_NE(pid_of(client), pid);
}

TEST(Recovery, AServerThatHangsIsToldAndReplaced) {
    Mock mock;
    mock.config.timeout = 2s;
    Client client(mock.config);
    const std::string pid = pid_of(client);
    EXPECT_ERROR(client.call("ignore", {}), Network, "timed out after 2 s");
    EXPECT_NE(kill(std::stoi(pid), 0), 0);
    EXPECT_EQ(mock.received("notifications/cancelled").at(0)["params"]["requestId"],
              mock.received("tools/call").at(1)["id"]);
    EXPECT_NE(pid_of(client), pid);
}

TEST(Recovery, ACancelledCallKeepsTheServerUnlessItIsStuck) {
    const Mock mock;
    Client client(mock.config);
    const std::string pid = pid_of(client);
    EXPECT_ERROR(client.call("never", {}, [] { return true; }), Network, "cancelled");
    EXPECT_ERROR(client.call("ignore", {}, mock.has_received("ignore")), Network, "cancelled");
    EXPECT_EQ(pid_of(client), pid);
    EXPECT_EQ(mock.received("notifications/cancelled").size(), 1U);
    EXPECT_FALSE(mock.has_received("never")());

    EXPECT_ERROR(client.call("hang", {}, mock.has_received("hang")), Network, "cancelled");
    EXPECT_NE(pid_of(client), pid);
}

TEST(ServerRequests, PingIsAnsweredAndTheRestRefused) {
    for (const char* settings : {"{}", R"({"http": true, "sse": true})"}) {
        const Mock mock(settings);
        {
            Client client(mock.config);
            for (const char* method : {"ping", "sampling/createMessage", "roots/list", "elicitation/create"}) {
                EXPECT_EQ(client.call("ask", {{"method", method}, {"id", method}}).text, "asked");
            }
        }
        const std::vector<Json> answers = mock.received("");
        ASSERT_EQ(answers.size(), 4U);
        for (Json answer : answers) {
            if (answer["id"] == "ping") {
                EXPECT_EQ(answer["result"], Json::object());
            } else {
                EXPECT_EQ(answer["error"]["code"], -32601);
            }
        }
    }
}

TEST(ServerRequests, AFormGetsItsDefaultsOnlyWhenTheEntrySaysSo) {
    Mock mock(R"({"era": "new"})");
    Json form = json(R"({"properties": {"a": {"default": 1}, "b": {}}, "required": ["a"]})");
    EXPECT_ERROR(Client(mock.config).call("form", form), Unsupported, "Sure?");

    mock.config.accept_defaults = true;
    Client client(mock.config);
    EXPECT_EQ(client.call("form", form).text, R"({"action": "accept", "content": {"a": 1}})");
    form["required"].push_back("b");
    EXPECT_EQ(client.call("form", form).text, R"({"action": "decline"})");
}

TEST(Http, ASessionIsNamedInEachRequestAndEndedAtLast) {
    Mock mock(R"({"http": true, "sse": true, "era": "2025-06-18"})");
    mock.config.headers = {{"X-Key", "k"}};
    Client(mock.config).call("pid", {});
    EXPECT_FALSE(mock.received("initialize").at(0)["headers"].contains("Mcp-Session-Id"));
    for (const char* method : {"notifications/initialized", "tools/call", "DELETE"}) {
        Json headers = mock.received(method).at(0)["headers"];
        EXPECT_THAT(headers.value("Mcp-Session-Id", ""), HasSubstr("session-")) << method;
        EXPECT_EQ(headers["MCP-Protocol-Version"], "2025-06-18");
        EXPECT_EQ(headers["X-Key"], "k");
    }
}

TEST(Http, AnExpiredSessionCostsNothing) {
    for (const std::string status : {"404", "400"}) {
        const Mock mock(R"({"http": true, "expired": )" + status + "}");
        Client client(mock.config);
        client.call("forget", {});
        EXPECT_NO_THROW(pid_of(client));
        EXPECT_EQ(mock.received("initialize").size(), 2U);
    }
}

TEST(Http, ASessionThatIsRefusedInAnyOtherWayCostsOneCall) {
    const Mock mock(R"({"http": true, "expired": 500})");
    Client client(mock.config);
    client.call("forget", {});
    EXPECT_ERROR(pid_of(client), Network, "HTTP 500");
    EXPECT_NO_THROW(pid_of(client));
}

TEST(Http, AStreamIsResumedButACallIsNeverSentTwice) {
    const Mock mock(R"({"http": true})");
    Client client(mock.config);
    EXPECT_EQ(client.call("postpone", {}).text, "resumed");
    EXPECT_ERROR(client.call("disconnect", {}), Network, "failed at http://127.0.0.1:");
    EXPECT_ERROR(client.call("ignore", {}), Network, "without a reply");
    EXPECT_EQ(mock.received("tools/call").size(), 3U);
    EXPECT_EQ(mock.received("initialize").size(), 1U);

    const Mock modern(R"({"http": true, "era": "new"})");
    EXPECT_ERROR(Client(modern.config).call("postpone", {}), Network, "without a reply");
}

TEST(Http, OnlyTheOldRevisionsNeedANoticeOfCancellation) {
    for (const std::string era : {"new", "2025-11-25"}) {
        const Mock mock(R"({"http": true, "era": ")" + era + "\"}");
        EXPECT_ERROR(Client(mock.config).call("hang", {}, mock.has_received("hang")), Network, "cancelled");
        EXPECT_EQ(mock.received("notifications/cancelled").size(), era == "new" ? 0U : 1U);
    }
}

TEST(Http, MarkedArgumentsAreRepeatedInHeaders) {
    const Mock mock(R"({"http": true, "era": "new", "pages": {"first": {"tools": [
        {"name": "routed", "inputSchema": {"properties": {
            "x-mcp-header": {"type": "string"},
            "to": {"properties": {"region": {"type": "string", "x-mcp-header": "Region"}}}}}},
        {"name": "unreachable", "inputSchema": {"anyOf": [{"properties": {"a": {"type": "string", "x-mcp-header": "A"}}}]}}]}}})");
    Client client(mock.config);
    client.call("routed", json(R"({"to": {"region": "a\r\nb"}})"));  // refused at first, as the tools were never listed
    Json headers = mock.received("tools/call").back()["headers"];
    EXPECT_EQ(headers["Mcp-Param-Region"], "=?base64?YQ0KYg==?=");
    EXPECT_EQ(headers["Mcp-Name"], "routed");
    EXPECT_EQ(headers["Mcp-Method"], "tools/call");
    EXPECT_EQ(names_of(client.list_tools()), Texts{"routed"});
}

TEST(Http, ARedirectIsFollowedOnlyWithinTheOrigin) {
    const Mock near(R"({"http": true, "moved": "/mcp/"})");
    EXPECT_NO_THROW(Client(near.config).call("pid", {}));
    const Mock circle(R"({"http": true, "moved": "/mcp"})");
    EXPECT_ERROR(Client(circle.config).list_tools(), Network, "redirects without end");

    const Mock other(R"({"http": true})");
    const Mock far(R"({"http": true, "moved": ")" + other.config.url + "\"}");
    EXPECT_ERROR(Client(far.config).list_tools(), Network, "redirects from");
    EXPECT_EQ(other.methods(), Texts{});
}

TEST(Http, AFailureNamesItsCauseAndNoSecret) {
    Mock mock(R"({"http": true})");
    mock.config.url += "?key=hunter2-in-url";
    mock.config.headers = {{"Authorization", "Bearer hunter2-in-header"}};
    Client client(mock.config);
    const std::string refused = failure_of(client, "status", {{"status", 401}});
    EXPECT_THAT(refused, HasSubstr("HTTP 401"));
    EXPECT_THAT(refused, HasSubstr("OAuth"));
    EXPECT_THAT(refused, HasSubstr("bad token *** for /mcp?key=***"));

    mock.stop();
    const std::string gone = failure_of(client, "pid");
    EXPECT_THAT(gone, HasSubstr("failed at http://127.0.0.1:"));
    EXPECT_THAT(gone, Not(HasSubstr("hunter2")));
}

TEST(EventStream, DoesNotDependOnWhereItIsCut) {
    const std::string_view text =
        "\xEF\xBB\xBF"
        "data: a\r\ndata:b\r\n\r\n: note\revent: other\rdata: c\r\rid: 7\nretry: 25\nretry: soon\ndata\n\n"
        "event: message\ndata:  d\n\nid: 8\ndata: unfinished";
    for (std::size_t cut = 0; cut <= text.size(); ++cut) {
        EventStream stream;
        Texts events = stream.push(text.substr(0, cut));
        for (const std::string& event : stream.push(text.substr(cut))) events.push_back(event);
        EXPECT_EQ(events, (Texts{"a\nb", " d"})) << cut;
        EXPECT_EQ(stream.last_id(), "7");
        EXPECT_EQ(stream.retry(), 25ms);
    }
}

}  // namespace
}  // namespace surefoot::mcp
