#include "mcp/config.h"

#include <gtest/gtest.h>

#include <cstdlib>

#include "base/text.h"
#include "support/captured_log.h"
#include "support/expect_error.h"
#include "support/scratch_folder.h"

namespace surefoot::mcp {
namespace {

using namespace std::chrono_literals;
using Texts = std::vector<std::string>;
using Named = std::map<std::string, std::string>;

std::vector<ServerConfig> file_of(const std::string& text) {
    return read_server_file(testing::ScratchFolder().write("mcp.json", text));
}

ServerConfig entry(const std::string& keys) { return file_of(R"({"mcpServers": {"s": {)" + keys + "}}}").at(0); }

TEST(ServerFile, GivesProgramsAndEndpointsInOrder) {
    const testing::CapturedLog log;
    const std::vector<ServerConfig> servers = file_of(R"json({"mcpServers": {
        "z": {"type": "stdio", "command": "run", "args": ["-p", 80], "env": {"A": "b", "N": 1, "X": null}, "cwd": "/srv"},
        "off": {"command": "${NOT_SET_ANYWHERE}", "disabled": true},
        "also off": {"command": "run", "enabled": false},
        "a": {"url": "https://example.com/mcp", "headers": {"Authorization": " Bearer t\n"}, "disabled": false}}})json");
    ASSERT_EQ(servers.size(), 2U);
    EXPECT_EQ(servers[0].name, "z");
    EXPECT_EQ(servers[0].command, (Texts{"run", "-p", "80"}));
    EXPECT_EQ(servers[0].environment, (Named{{"A", "b"}, {"N", "1"}}));
    EXPECT_EQ(servers[0].folder, "/srv");
    EXPECT_EQ(servers[1].url, "https://example.com/mcp");
    EXPECT_EQ(servers[1].headers, (Named{{"Authorization", "Bearer t"}}));
    EXPECT_EQ(log.text(), "");
}

TEST(ServerFile, MayBeWrittenAsEditorsAllow) {
    const std::vector<ServerConfig> servers = file_of(
        "\xEF\xBB\xBF// mine\r\n{\"servers\": { /* \"x\": {}, */\r\n"
        "\"s\": {\"command\": \"a//b\", \"args\": [\"/*\\\",]\", ], }, // last\r\n},}// end");
    ASSERT_EQ(servers.size(), 1U);
    EXPECT_EQ(servers[0].command, (Texts{"a//b", "/*\",]"}));
    EXPECT_ERROR(file_of("/* a\n b */ {\n  oops}"), InvalidInput, "line 3, column 3");
    EXPECT_ERROR(file_of(R"({"mcpServers": {}} /* open)"), InvalidInput, "line 1");
}

TEST(ServerFile, MustNameItsServersOnce) {
    EXPECT_TRUE(file_of(R"({"mcpServers": {}})").empty());
    EXPECT_ERROR(file_of(R"({"s": {"command": "run"}})"), InvalidInput, "has no \"mcpServers\"");
    EXPECT_ERROR(file_of("[]"), InvalidInput, "has no \"mcpServers\"");
    EXPECT_ERROR(file_of(R"({"mcpServers": []})"), InvalidInput, "must be an object");
    EXPECT_ERROR(file_of(R"({"mcpServers": {"s": "run"}})"), InvalidInput, "server \"s\": it must be an object");
    EXPECT_ERROR(file_of(R"({"mcpServers": {}, "servers": {}})"), InvalidInput, "keep one");
    EXPECT_ERROR(file_of(R"({"mcpServers": {"s": {}, "s": {}}})"), InvalidInput, "twice");
}

TEST(ServerEntry, TakesTheSpellingsOfOtherClients) {
    for (const char* type : {R"("type": "http")", R"("type": "streamableHttp")", R"("transport": "streamable-http")",
                             R"("transport": "streamable_http", "type": "http")"}) {
        EXPECT_EQ(entry(std::string(type) + R"(, "url": "http://a/")").url, "http://a/");
    }
    EXPECT_EQ(entry(R"("serverUrl": "http://a/")").url, "http://a/");
    EXPECT_EQ(entry(R"("httpUrl": "http://a/")").url, "http://a/");
    EXPECT_EQ(entry(R"("command": ["a", "b"], "args": ["c"])").command, (Texts{"a", "b", "c"}));
    EXPECT_EQ(entry(R"("command": "a", "excludeTools": ["x"])").excluded_tools, Texts{"x"});
    EXPECT_EQ(entry(R"("command": "a", "disabledTools": ["x"])").excluded_tools, Texts{"x"});
    EXPECT_EQ(entry(R"("command": "a", "includeTools": ["x"])").included_tools, Texts{"x"});
    EXPECT_FALSE(entry(R"("command": "a", "tools": ["*"])").included_tools);
    EXPECT_TRUE(entry(R"("command": "a", "elicitation": "defaults")").accept_defaults);
}

TEST(ServerEntry, ReadsTimesInEitherUnit) {
    const testing::CapturedLog log;
    EXPECT_EQ(entry(R"("command": "a", "timeout": 60)").timeout, 60s);
    EXPECT_EQ(entry(R"("command": "a", "timeout": 0.5)").timeout, 500ms);
    EXPECT_EQ(entry(R"("command": "a", "timeout": 30000)").timeout, 30s);
    EXPECT_EQ(entry(R"("command": "a", "timeout": "1800s")").timeout, 1800s);
    EXPECT_EQ(entry(R"("command": "a", "startupTimeout": "250 ms")").start_timeout, 250ms);
    EXPECT_EQ(log.text(), "");
    EXPECT_EQ(entry(R"("command": "a", "timeout": 1800)").timeout, 1800ms);
    EXPECT_TRUE(contains(log.text(), R"(write "1800s" or "1800ms")")) << log.text();
    for (const std::string wrong : {"0", "-1", "true", "\"soon\"", "\"2h\"", "\"nan\"", "[1]"}) {
        EXPECT_ERROR(entry(R"("command": "a", "timeout": )" + wrong), InvalidInput, "\"timeout\" must be");
    }
}

TEST(ServerEntry, ExpandsVariables) {
    setenv("SUREFOOT_TEST_TOKEN", "t0ken-${HOME}", 1);
    const ServerConfig server = entry(R"("command": "~/run", "env": {"OWN": "<${SUREFOOT_TEST_TOKEN}>"}, "args": [
        "${env:SUREFOOT_TEST_TOKEN}", "${OWN}", "${NOT_SET_ANYWHERE:-a b}", "${userHome}", "${workspaceFolder}",
        "$HOME $${HOME} ${1} ${x%.c} ${"])");
    const std::string home = std::getenv("HOME");
    EXPECT_EQ(server.command, (Texts{home + "/run", "t0ken-${HOME}", "<t0ken-${HOME}>", "a b", home,
                                     std::filesystem::current_path(), "$HOME ${HOME} ${1} ${x%.c} ${"}));
    EXPECT_EQ(server.secrets.at(0), "t0ken-${HOME}");
    EXPECT_ERROR(entry(R"("url": "http://a/", "headers": {"Key": "${NOT_SET_ANYWHERE}"})"), InvalidInput,
                 "in \"headers.Key\", the variable NOT_SET_ANYWHERE is not set");
    EXPECT_ERROR(entry(R"("command": "a", "env": {"KEY": "${input:key}"})"), InvalidInput, "${input:key}");
}

TEST(ServerEntry, NamesEachKeyThatItIgnores) {
    const testing::CapturedLog log;
    file_of(R"({"inputs": [], "mcpServers": {
        "a": {"command": "a", "autoApprove": ["x"], "headers": {"Key": "hunter2"}},
        "b": {"url": "http://a/", "env": {}, "headers": {"accept": "*/*"}}}})");
    for (const char* part : {R"(ignoring "inputs")", R"(server "a": ignoring "autoApprove", "headers")",
                             "grants nothing", R"(server "b": ignoring "env")", "ignoring the header accept"}) {
        EXPECT_TRUE(contains(log.text(), part)) << part << " is not in " << log.text();
    }
    EXPECT_FALSE(contains(log.text(), "hunter2"));
}

TEST(ServerEntry, IsRefusedWhenItCannotBeHonoured) {
    EXPECT_ERROR(entry(""), InvalidInput, R"(needs a "command" or a "url")");
    EXPECT_ERROR(entry(R"("command": "a", "url": "http://a/")"), InvalidInput, "keep one");
    EXPECT_ERROR(entry(R"("url": "http://a/", "serverUrl": "http://b/")"), InvalidInput, "keep one");
    EXPECT_ERROR(entry(R"("type": "sse", "url": "http://a/sse")"), Unsupported, "\"sse\" is not supported");
    EXPECT_ERROR(entry(R"("type": "http", "command": "a")"), InvalidInput, "needs a \"url\"");
    EXPECT_ERROR(entry(R"("type": "stdio", "url": "http://a/")"), InvalidInput, "needs a \"command\"");
    EXPECT_ERROR(entry(R"("url": "file:///a")"), InvalidInput, "starts with http");
    EXPECT_ERROR(entry(R"("command": " ")"), InvalidInput, "is empty");
    EXPECT_ERROR(entry(R"("command": "a", "args": "-x")"), InvalidInput, "\"args\" must be an array");
    EXPECT_ERROR(entry(R"("command": "a", "args": ["x", {}])"), InvalidInput, "\"args[1]\" must be a string");
    EXPECT_ERROR(entry(R"("command": "a\u0000")"), InvalidInput, "NUL");
    EXPECT_ERROR(entry(R"("command": "a", "env": ["A=b"])"), InvalidInput, "\"env\" must be an object");
    EXPECT_ERROR(entry(R"("command": "a", "disabled": "yes")"), InvalidInput, "true or false");
    EXPECT_ERROR(entry(R"("command": "a", "sandboxEnabled": true)"), Unsupported, "sandboxEnabled");
    EXPECT_ERROR(entry(R"("url": "http://a/", "headers": {"A": "b\r\nC: d"})"), InvalidInput, "line break");
    EXPECT_ERROR(entry(R"("url": "http://a/", "headers": {"A: b": ""})"), InvalidInput, "a name in \"headers\"");
}

}  // namespace
}  // namespace surefoot::mcp
