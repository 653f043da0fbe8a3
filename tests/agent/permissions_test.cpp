// Patterns that name arguments, and permissions that are stored.
#include <filesystem>

#include "agent/builtin_tools.h"
#include "agent/harness.h"

namespace surefoot::testing {
namespace {

class Arguments : public AgentTest {
protected:
    // "allow", "deny" or "ask".
    std::string verdict(const Texts& allow, const Texts& deny, const std::string& command) const {
        agent::Toolbox toolbox;
        toolbox.add(agent::builtin_tool("shell", {folder_.path()}), false);
        const auto decision = agent::Permissions(allow, deny).judge(*toolbox.all()[0], {{"command", command}}, false);
        return decision ? decision->by : "ask";
    }

    // Who decided on one call of read_file.
    std::string reading(const std::string& path, Json options) {
        options["builtin_tools"] = "read_file";
        script({call("read_file", dump_spaced({{"path", path}})), "Done."});
        start(options.dump(), false);
        run();
        return recorded("permission", "by").at(0);
    }
};
using Stored = Arguments;

TEST_F(Arguments, EveryCommandOfAChainNeedsItsOwnPermission) {
    const Texts allow{"shell(git status*)", "shell(wc -l)", "shell(make 2>&1)"};
    for (const char* command :
         {"git status", " git status -s | wc -l", "git status && git status 'a;b$(c)'", "make 2>&1"})
        EXPECT_EQ(verdict(allow, {}, command), "allow") << command;
    for (const char* command : {"git status; rm x",
                                "git status && rm x",
                                "git status || rm x",
                                "git status | sh",
                                "git status & rm x",
                                "git status\nrm x",
                                "git status $(rm x)",
                                "git status `rm x`",
                                "git status \"$(rm x)\"",
                                "git status > x",
                                "git status <(rm x)",
                                "git status \\'; rm x #'",
                                "git status #'\nrm x\n'",
                                "git status $'\\''; rm x; '",
                                "git status \"\\\"\"; rm x",
                                "git status '",
                                "A=b git status",
                                "make 2>&1; rm x",
                                ";",
                                ""})
        EXPECT_EQ(verdict(allow, {}, command), "ask") << command;
}

TEST_F(Arguments, ADenialFindsItsCommandAnywhereAndWins) {
    for (const char* command :
         {"rm x", "ls;rm x", "sudo  rm\tx", "/bin/rm x", "sh -c 'rm x'", "echo $(rm x)", "r\\m x", "'r'm x"})
        EXPECT_EQ(verdict({"shell"}, {"shell(rm *)"}, command), "deny") << command;
    EXPECT_EQ(verdict({"shell"}, {"shell(rm *)"}, "echo confirm x"), "allow");
}

TEST_F(Arguments, APathIsJudgedByWhereItLeads) {
    std::filesystem::create_directory(folder_.path() / "docs");
    std::filesystem::create_symlink("../.env", folder_.path() / "docs/link");
    const Json narrow{{"allow", "read_file(docs/*)"}};
    EXPECT_EQ(reading("./docs/a", narrow), "allow");
    for (const char* path : {"docs/../.env", "docs/link"}) EXPECT_EQ(reading(path, narrow), "nobody");
    for (const std::string& path : Texts{"docs/../.env", "docs/link", folder_.path() / ".env"})
        EXPECT_EQ(reading(path, {{"allow", "*"}, {"deny", "*(path=.env)"}}), "deny");
}

TEST_F(Arguments, AMalformedPatternIsRefused) {
    EXPECT_ERROR(start(R"({"deny": "shell(rm"})"), InvalidInput, "deny has the pattern");
    EXPECT_ERROR(start(R"x({"allow": "shell()"})x"), InvalidInput, "TOOL(ARGUMENT)");
    EXPECT_THAT(agent::split_patterns("a,shell(b,c),d"), ElementsAre("a", "shell(b,c)", "d"));
}

TEST_F(Stored, WhatIsRememberedHoldsForItsWorkspaceUntilItIsRevoked) {
    answer("permission", R"({"decision": "remember"})");
    EXPECT_ERROR(reading("a", {{"ask", true}}), InvalidInput, "stored_permissions");
    EXPECT_EQ(reading("a", {{"ask", true}, {"stored_permissions", true}}), "remember");
    const Json stored{{"stored_permissions", true}};
    EXPECT_EQ(reading("b", stored), "stored");
    EXPECT_EQ(reading("b", Json::object()), "nobody");
    EXPECT_EQ(reading("b", {{"stored_permissions", true}, {"deny", "read_file(b)"}}), "deny");
    EXPECT_EQ(reading("b", {{"stored_permissions", true}, {"workspace", home_.path().string()}}), "nobody");
    EXPECT_EQ(agent::revoke_grants([](const agent::Grant& /*grant*/) { return true; }).size(), 1);
    EXPECT_EQ(reading("b", stored), "nobody");
}

TEST_F(Stored, WhatWasAllowedInASandboxHoldsOnlyThere) {
    answer("permission", R"({"decision": "remember"})");
    reading("a", {{"ask", true}, {"stored_permissions", true}, {"sandbox", true}});
    EXPECT_EQ(reading("a", {{"stored_permissions", true}, {"sandbox", true}}), "stored");
    EXPECT_EQ(reading("a", {{"stored_permissions", true}}), "nobody");
}

TEST_F(Stored, OfAShellOnlyTheVeryCommandIsRemembered) {
    answer("permission", R"({"decision": "remember"})");
    script({call("shell", R"({"command": "echo *"})"), "Done."});
    start(R"({"builtin_tools": "shell", "ask": true, "stored_permissions": true})");
    run();
    const Texts patterns{agent::stored_grants().at(0).pattern};
    EXPECT_EQ(verdict(patterns, {}, "echo *"), "allow");
    EXPECT_EQ(verdict(patterns, {}, "echo x"), "ask");
}

TEST_F(Stored, AFileOfALaterReleaseIsRefusedAndLeftAlone) {
    std::filesystem::create_directory(home_.path() / "surefoot");
    const std::string file = home_.write("surefoot/permissions.json", R"({"version": 2})");
    EXPECT_ERROR(agent::store_grant({"/", "shell"}), Unsupported, "permissions.json: version");
    EXPECT_EQ(std::filesystem::file_size(file), 14);
}

}  // namespace
}  // namespace surefoot::testing
