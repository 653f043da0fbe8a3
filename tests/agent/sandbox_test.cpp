// Work on a copy of the workspace, and what becomes of it.
#include <arpa/inet.h>
#include <sys/socket.h>

#include <filesystem>

#include "agent/builtin_tools.h"
#include "agent/harness.h"
#include "base/text_file.h"

namespace surefoot::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;

class Sandboxes : public AgentTest {
protected:
    void SetUp() override {
        fs::create_directories(work_ / "src");
        fs::create_directories(work_ / ".git");
        put(work_, "a.txt", "one\ntwo\n");
        put(work_, "src/b.txt", "bee\n");
    }

    static void put(const fs::path& top, const std::string& path, const std::string& text) {
        fs::create_directories((top / path).parent_path());
        std::ofstream(top / path, std::ios::binary) << text;
    }
    std::string text(const std::string& path) const { return read_text_file(work_ / path); }
    fs::path enter() {
        return sandbox_.enter(work_, [] { return false; });
    }

    static Texts summary(const agent::Changes& changes) {
        Texts lines;
        for (const agent::Change& change : changes)
            lines.push_back(change.kind + " " + change.path + (change.conflict.empty() ? "" : "!"));
        return lines;
    }

    agent::Result shell(const std::string& command) {
        return agent::builtin_tool("shell", {.workspace = work_, .copy = enter()}).run({{"command", command}}, [] {
            return false;
        });
    }

    void begin(Json options) {
        options.update({{"workspace", work_.string()}, {"allow", "*"}});
        start(options.dump(), false);
    }

    fs::path work_ = folder_.path() / "work";
    agent::Sandbox sandbox_{"abc"};
};

TEST_F(Sandboxes, ChangesComeAsADiffAndReachTheWorkspaceOnlyWhenAccepted) {
    const fs::path copy = enter();
    put(copy, "a.txt", "one\n2\n");
    put(copy, "new/run.sh", "true");
    fs::permissions(copy / "new/run.sh", fs::perms::owner_exec, fs::perm_options::add);
    put(copy, "odd \xFF\n.bin", std::string("\0\1", 2));
    put(copy, ".git/hooks/pre-commit", "evil");
    fs::remove_all(copy / "src");
    const agent::Changes changes = sandbox_.changes();
    ASSERT_THAT(summary(changes),
                ElementsAre("deleted src/b.txt", "changed a.txt", "added new/run.sh", "added odd \xFF\n.bin"));
    EXPECT_EQ(changes[1].diff,
              "diff --git a/a.txt b/a.txt\n--- a/a.txt\n+++ b/a.txt\n@@ -1,2 +1,2 @@\n one\n-two\n+2\n");
    EXPECT_THAT(changes[2].diff, AllOf(HasSubstr("new file mode 100755"), HasSubstr("+true\n\\ No newline")));
    EXPECT_THAT(changes[3].diff, HasSubstr("Binary files"));
    EXPECT_EQ(text("a.txt"), "one\ntwo\n");

    EXPECT_THAT(sandbox_.accept(), IsEmpty());
    EXPECT_EQ(text("a.txt"), "one\n2\n");
    EXPECT_EQ(access((work_ / "new/run.sh").c_str(), X_OK), 0);
    EXPECT_EQ(fs::file_size(work_ / "odd \xFF\n.bin"), 2);
    EXPECT_FALSE(fs::exists(work_ / "src") || fs::exists(work_ / ".git/hooks") || fs::exists(copy));
}

TEST_F(Sandboxes, WhatChangedMeanwhileIsNeverOverwritten) {
    const fs::path copy = enter();
    for (const char* path : {"a.txt", "both.txt", "calm.txt"}) put(copy, path, "theirs\n");
    fs::remove(copy / "src/b.txt");
    for (const char* path : {"a.txt", "both.txt", "src/b.txt", "mine.txt"}) put(work_, path, "mine\n");
    EXPECT_THAT(summary(sandbox_.accept()), ElementsAre("deleted src/b.txt!", "changed a.txt!", "added both.txt!"));
    for (const char* path : {"a.txt", "both.txt", "src/b.txt", "mine.txt"}) EXPECT_EQ(text(path), "mine\n");
    EXPECT_EQ(text("calm.txt"), "theirs\n");

    // What was accepted is the new base.
    put(copy, "calm.txt", "later\n");
    sandbox_.accept();
    EXPECT_EQ(text("calm.txt"), "later\n");
    sandbox_.discard();
    EXPECT_THAT(agent::Sandbox::list(), IsEmpty());
}

TEST_F(Sandboxes, NoLinkIsAppliedOrWrittenThrough) {
    const fs::path outside = folder_.path() / "outside";
    put(outside, "b.txt", "bee\n");
    const fs::path copy = enter();
    fs::create_symlink(outside, copy / "link");
    put(copy, "src/b.txt", "changed\n");
    fs::remove_all(work_ / "src");
    fs::create_directory_symlink(outside, work_ / "src");
    EXPECT_THAT(summary(sandbox_.accept()), ElementsAre("added link!", "changed src/b.txt!"));
    EXPECT_EQ(read_text_file(outside / "b.txt"), "bee\n");
}

TEST_F(Sandboxes, OneThatIsInUseIsRefusedAndHalfACopyIsMadeAgain) {
    const fs::path copy = enter();
    EXPECT_ERROR(agent::Sandbox("abc").accept(), Busy, "in use");
    fs::remove(copy.parent_path() / "manifest");
    fs::remove(copy / "a.txt");
    sandbox_ = agent::Sandbox("abc");
    EXPECT_THAT(sandbox_.changes(), IsEmpty());
    EXPECT_TRUE(fs::exists(enter() / "a.txt"));
}

TEST_F(Sandboxes, AWorkspaceThatIsTooLargeIsRefusedBeforeItIsCopied) {
    fs::resize_file(work_ / "a.txt", 3'000'000'000);
    EXPECT_ERROR(enter(), TooLarge, "smaller workspace");
    EXPECT_THAT(agent::Sandbox::list(), IsEmpty());
}

TEST_F(Sandboxes, TheShellReachesOnlyTheCopy) {
    try {
        agent::require_confinement();
    } catch (const Error&) {
        // Such as in a container without user namespaces. Then the promise is a refusal.
        EXPECT_ERROR(begin({{"sandbox", true}, {"builtin_tools", "shell"}}), Unsupported, "bubblewrap");
        return;
    }
    const std::string secret = folder_.write("secret", "hidden");
    EXPECT_FALSE(shell("echo new > " + (work_ / "a.txt").string()).is_error);
    EXPECT_EQ(text("a.txt"), "one\ntwo\n");
    EXPECT_THAT(summary(sandbox_.changes()), ElementsAre("changed a.txt"));
    EXPECT_TRUE(shell("cat " + secret).is_error);
    EXPECT_THAT(shell("env; cat /proc/1/environ").text, Not(HasSubstr("XDG_DATA_HOME")));
    EXPECT_THAT(shell("test -w /usr || echo read-only").text, HasSubstr("read-only"));

    const Descriptor listener(socket(AF_INET, SOCK_STREAM, 0));
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    auto* any = reinterpret_cast<sockaddr*>(&address);
    ASSERT_EQ(bind(listener.get(), any, size) + listen(listener.get(), 1) + getsockname(listener.get(), any, &size), 0);
    const Json connect{{"command", ": > /dev/tcp/127.0.0.1/" + std::to_string(ntohs(address.sin_port))}};
    EXPECT_FALSE(agent::builtin_tool("shell", {work_}).run(connect, [] { return false; }).is_error);
    EXPECT_TRUE(shell(connect["command"]).is_error);
}

TEST_F(Sandboxes, AResumedAgentStaysInItsSandboxAndTheCriticSeesTheDiff) {
    const Json write{{"path", (work_ / "a.txt").string()}, {"content", "new\n"}};
    script({call("write_file", dump_spaced(write)), call("read_file", R"({"path": "a.txt"})"), "Done.",
            R"({"reason": "Fine.", "follows_rule": true})"});
    begin({{"sandbox", true}, {"builtin_tools", {"write_file", "read_file"}}, {"max_steps", 1}, {"rules", "Be neat."}});
    EXPECT_EQ(run()["changes"][0]["path"], "a.txt");
    start(R"({"resume": "last", "allow": "*"})", false);
    EXPECT_EQ(run(std::nullopt)["changes"][0]["kind"], "changed");
    EXPECT_EQ(recorded("result", "result").back(), "new\n");
    EXPECT_THAT(prompts_[3], HasSubstr("-two\n+new\n"));
    EXPECT_EQ(text("a.txt"), "one\ntwo\n");
    agent_->sandbox().accept();
    EXPECT_EQ(text("a.txt"), "new\n");
}

TEST_F(Sandboxes, ADelegateMayHaveOneWhileItsCallerHasNone) {
    folder_.write("helper.md", "---\nsandbox: true\n---\n");
    script({call("agent_helper", R"({"task": "Write."})"), call("write_file", R"({"path": "theirs", "content": "x"})"),
            "Written.", call("write_file", R"({"path": "ours", "content": "x"})"), "Done."});
    begin({{"agent", folder_.write("lead.md", "---\nagents: [helper]\ntools: [write_file]\n---\n")}});
    EXPECT_EQ(run()["changes"][0]["path"], "theirs");
    EXPECT_TRUE(fs::exists(work_ / "ours"));
    EXPECT_FALSE(fs::exists(work_ / "theirs"));
}

}  // namespace
}  // namespace surefoot::testing
