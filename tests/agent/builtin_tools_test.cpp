#include "agent/builtin_tools.h"

#include <gtest/gtest.h>
#include <sys/stat.h>
#include <unistd.h>

#include <fstream>
#include <sstream>
#include <thread>

#include "base/text.h"
#include "base/utf8.h"
#include "constraint/validator.h"
#include "support/expect_error.h"
#include "support/scratch_folder.h"

namespace surefoot::agent {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;

constexpr std::size_t loop_cap = 8000;

std::string repeated(std::string_view text, std::size_t times) {
    std::string all;
    for (; times > 0; --times) all += text;
    return all;
}

std::string bytes_of(const fs::path& path) {
    return (std::ostringstream() << std::ifstream(path, std::ios::binary).rdbuf()).str();
}

// A workspace, and beside it a folder with a file that the tools must not reach.
class BuiltinTools : public ::testing::Test {
protected:
    BuiltinTools() {
        fs::create_directory(root);
        fs::create_directory(outside);
        scratch.write("work-other/secret", "secret");
    }

    void put(const std::string& path, std::string_view bytes) const {
        fs::create_directories((root / path).parent_path());
        scratch.write("work/" + path, bytes);
    }

    Result call(std::string_view name, const Json& arguments) const {
        const Tool tool = builtin_tool(name, options);
        EXPECT_FALSE(Validator(tool.parameters).check(arguments.dump())) << arguments;
        Result result = tool.run(arguments, cancelled);
        EXPECT_LE(to_valid_utf8(result.text).size(), loop_cap);
        return result;
    }

    std::string read(const std::string& path) const { return call("read_file", {{"path", path}}).text; }
    std::string write(const std::string& path, const std::string& content) const {
        return call("write_file", {{"path", path}, {"content", content}}).text;
    }
    std::string edit(const std::string& path, const std::string& before, const std::string& after) const {
        return call("edit_file", {{"path", path}, {"old_text", before}, {"new_text", after}}).text;
    }
    std::string list(const std::string& path, const std::string& pattern = "") const {
        return call("list_files", {{"path", path}, {"pattern", pattern}}).text;
    }
    std::string search(const std::string& pattern, const std::string& path = ".") const {
        return call("search_files", {{"pattern", pattern}, {"path", path}}).text;
    }
    Result shell(const std::string& command) const { return call("shell", {{"command", command}}); }

    // Follows the last line of each page, as in "[For more, call again with line 7 and column 9]".
    std::string all_pages(std::string_view name, const Json& first) const {
        std::string all;
        for (Json arguments = first;;) {
            const std::string page = call(name, arguments).text;
            const std::size_t hint = page.find("call again with ");
            if (hint == std::string::npos) return all + page;
            std::istringstream words(page.substr(hint + 16));
            arguments = first;
            for (std::string key, joint = "and"; joint == "and"; words >> joint) {
                int value = 0;
                words >> key >> value;
                arguments[key] = value;
            }
            all += page.substr(0, page.rfind('[') - (arguments.contains("column") ? 1 : 0));
        }
    }

    testing::ScratchFolder scratch;
    fs::path root = scratch.path() / "work";
    fs::path outside = scratch.path() / "work-other";
    BuiltinOptions options{.workspace = root};
    Cancelled cancelled = [] { return false; };
};

TEST_F(BuiltinTools, NeedAKnownNameAndAFolder) {
    for (const std::string& name : builtin_tool_names()) EXPECT_EQ(builtin_tool(name, options).name, name);
    EXPECT_ERROR(builtin_tool("cat", options), InvalidInput, "there are read_file, write_file");
    EXPECT_ERROR(builtin_tool("shell", {.workspace = root / "absent"}), NotFound, "absent");
    EXPECT_ERROR(builtin_tool("read_file", {.workspace = outside / "secret"}), NotFound, "Not a directory");
}

TEST_F(BuiltinTools, NoPathLeavesTheWorkspace) {
    fs::create_directory(root / "inner");
    fs::create_symlink(outside, root / "absolute");
    fs::create_symlink("../../work-other", root / "inner/relative");
    fs::create_symlink(outside / "secret", root / "file");
    fs::create_symlink(outside / "new", root / "dangling");
    fs::create_symlink("file", root / "chain");
    for (const std::string& path :
         {"../work-other/secret"s, "inner/../../work-other/secret"s, "absent/../../work-other/new"s,
          (outside / "secret").string(), (root / "../work-other/secret").string(), "absolute/secret"s, "absolute/a/b"s,
          "inner/relative/secret"s, "file"s, "dangling"s, "chain"s, ".."s, "absolute"s, "~/notes"s}) {
        SCOPED_TRACE(path);
        EXPECT_ERROR(read(path), InvalidInput, "outside the workspace");
        EXPECT_ERROR(write(path, "x"), InvalidInput, "outside the workspace");
        EXPECT_ERROR(edit(path, "secret", "x"), InvalidInput, "outside the workspace");
        EXPECT_ERROR(list(path), InvalidInput, "outside the workspace");
        EXPECT_ERROR(search("secret", path), InvalidInput, "outside the workspace");
    }
    EXPECT_EQ(search("secret"), "[No line matches]\n");
    EXPECT_EQ(list(".", "secret"), "[No name matches]\n");
    EXPECT_EQ(bytes_of(outside / "secret"), "secret");
    EXPECT_EQ(std::distance(fs::directory_iterator(outside), {}), 1);
    EXPECT_ERROR(read("file\0.txt"s), InvalidInput, "NUL");
}

TEST_F(BuiltinTools, AnySpellingOfAPathInsideWorks) {
    put("a/b.txt", "text");
    fs::create_symlink("a/b.txt", root / "relative");
    fs::create_symlink(root / "a", root / "absolute");
    fs::create_symlink(root, scratch.path() / "door");
    options.workspace = scratch.path() / "door/";
    for (const std::string& path : {"./a//b.txt"s, "a/../a/b.txt"s, "../work/a/b.txt"s, "relative"s, "absolute/b.txt"s,
                                    (root / "a/b.txt").string(), (scratch.path() / "door/a/b.txt").string()}) {
        EXPECT_EQ(read(path), "text") << path;
    }
    write("relative", "new");
    EXPECT_TRUE(fs::is_symlink(root / "relative"));
    EXPECT_EQ(bytes_of(root / "a/b.txt"), "new");
    fs::create_symlink("loop", root / "loop");
    EXPECT_ERROR(read("loop"), Io, "symbolic links");
}

TEST_F(BuiltinTools, AFolderThatTurnsIntoALinkDuringACallLeadsNowhere) {
    put("folder/secret", "harmless");
    fs::create_symlink(outside, root / "link");
    const std::jthread swapper([&](const std::stop_token& stop) {
        for (std::error_code ignored; !stop.stop_requested();) {
            for (const char* name : {"folder", "link"}) {
                fs::rename(root / name, root / "here", ignored);
                std::this_thread::yield();
                fs::rename(root / "here", root / name, ignored);
            }
        }
    });
    const Tool tool = builtin_tool("read_file", options);
    const Json arguments{{"path", "here/secret"}};
    for (int reads = 0, refusals = 0; reads < 20 || refusals < 20; std::this_thread::yield()) {
        try {
            ASSERT_EQ(tool.run(arguments, cancelled).text, "harmless");
            ++reads;
        } catch (const Error&) {
            ++refusals;
        }
    }
}

TEST_F(BuiltinTools, WhatIsNoTextFileIsNamedAndNeverWaitedFor) {
    ASSERT_EQ(mkfifo((root / "pipe").c_str(), 0600), 0);
    put("binary", "needle\0\1"s);
    put("empty", "");
    EXPECT_ERROR(read("pipe"), InvalidInput, "not a regular file");
    EXPECT_ERROR(write("pipe", "x"), InvalidInput, "not a regular file");
    EXPECT_ERROR(read("binary"), InvalidInput, "binary file");
    EXPECT_ERROR(edit("binary", "needle", "x"), InvalidInput, "binary file");
    EXPECT_ERROR(read("."), InvalidInput, "is a folder");
    EXPECT_ERROR(write("new/", "x"), InvalidInput, "is a folder");
    EXPECT_ERROR(read("absent"), NotFound, "absent");
    EXPECT_ERROR(write("empty/below", "x"), Io, "Not a directory");
    EXPECT_EQ(read("empty"), "[The file is empty]");
    EXPECT_EQ(search("needle"), "[No line matches]\n");
}

TEST_F(BuiltinTools, ThePagesOfAFileMakeUpTheFile) {
    const std::string lines = repeated("a line with é in it\n", 2000);
    for (const std::string& text :
         {lines, lines + repeated("é€", 9000) + "\nend", repeated("x", 7001), "é" + repeated("\x81", 9000) + "\n"}) {
        put("file", text);
        if (valid_utf8_prefix(text) == text.size()) {
            EXPECT_EQ(all_pages("read_file", {{"path", "file"}}), text);
        } else {
            EXPECT_TRUE(contains(read("file"), "call again"));
        }
    }
    put("file", "one\ntwo\n");
    EXPECT_EQ(call("read_file", {{"path", "file"}, {"line", 2.0}, {"column", 2}}).text, "wo\n");
    EXPECT_ERROR(call("read_file", {{"path", "file"}, {"line", 1e30}}), InvalidInput, "only 2 lines");
    EXPECT_ERROR(call("read_file", {{"path", "file"}, {"column", 9}}), InvalidInput, "only 3 characters");
}

TEST_F(BuiltinTools, AHugeFileIsReadInPartAndNotEdited) {
    put("huge", repeated(repeated("x", 1023) + "\n", 32 << 10) + "last");
    EXPECT_TRUE(contains(read("huge"), "in the first 32 MiB"));
    EXPECT_TRUE(contains(search("last"), "too large"));
    EXPECT_ERROR(edit("huge", "last", "x"), TooLarge, "32 MiB");
}

TEST_F(BuiltinTools, AWriteMakesFoldersAndKeepsTheMode) {
    EXPECT_EQ(write("a/b/run.sh", "one"), "Wrote 3 bytes to a/b/run.sh");
    const fs::path path = root / "a/b/run.sh";
    fs::permissions(path, fs::perms(0751));
    write("a/b/run.sh", "two");
    edit("a/b/run.sh", "two", "three");
    EXPECT_EQ(fs::status(path).permissions(), fs::perms(0751));
    EXPECT_EQ(list("a/b"), "a/b/run.sh\n");
    fs::permissions(path, fs::perms(0444));
    EXPECT_ERROR(write("a/b/run.sh", "four"), InvalidInput, "read-only");
    EXPECT_EQ(bytes_of(path), "three");
}

TEST_F(BuiltinTools, AWriteReplacesTheFileAndNeverChangesItsBytes) {
    fs::create_hard_link(outside / "secret", root / "twin");
    std::ifstream reader(root / "twin");
    write("twin", "new");
    EXPECT_EQ((std::ostringstream() << reader.rdbuf()).str(), "secret");
    EXPECT_EQ(bytes_of(outside / "secret"), "secret");
    EXPECT_EQ(bytes_of(root / "twin"), "new");
}

TEST_F(BuiltinTools, AnEditKeepsTheEncodingAndTheLineEnds) {
    const std::vector<std::pair<std::string, std::string>> files{
        {"é\nb\nc", "é\nx\ny\nc"},
        {"é\r\nb\r\nc", "é\r\nx\r\ny\r\nc"},
        {"é\rb\rc", "é\rx\ry\rc"},
        {"é\r\nb\nc", "é\r\nx\r\ny\nc"},
        {"\xEF\xBB\xBFé\r\nb\r\nc", "\xEF\xBB\xBFé\r\nx\r\ny\r\nc"},
        {"\xE9\nb\nc", "\xE9\nx\ny\nc"},
        {"\xFF\xFE\xE9\0\n\0b\0\n\0c\0"s, "\xFF\xFE\xE9\0\n\0x\0\n\0y\0\n\0c\0"s},
        {"\xFE\xFF\0\xE9\0\n\0b\0\n\0c"s, "\xFE\xFF\0\xE9\0\n\0x\0\n\0y\0\n\0c"s}};
    for (const auto& [before, after] : files) {
        put("file", before);
        EXPECT_EQ(read("file"), "é\nb\nc");
        EXPECT_EQ(search("^b$"), "file:2: b\n");
        edit("file", "é\nb", "é\nx\ny");
        EXPECT_EQ(bytes_of(root / "file"), after);
    }
}

TEST_F(BuiltinTools, AFewLettersOfWindows1252AreEnough) {
    for (const auto& [bytes, text] : std::vector<std::pair<std::string, std::string>>{
             {"price: \xA3 5", "price: £ 5"}, {"na\xEFve", "naïve"}, {"S\xF8ren", "Søren"}, {"I\x92m", "I’m"}}) {
        put("file", bytes);
        EXPECT_EQ(read("file"), text);
    }
}

TEST_F(BuiltinTools, AJapaneseFileIsReadAndEditedInItsOwnEncoding) {
    put("file", "\x82\xB1\x82\xF1\x82\xC9\x82\xBF\x82\xCD\x90\xA2\x8A\x45\n");
    EXPECT_EQ(read("file"), "こんにちは世界\n");
    edit("file", "世界", "日本");
    EXPECT_EQ(bytes_of(root / "file"), "\x82\xB1\x82\xF1\x82\xC9\x82\xBF\x82\xCD\x93\xFA\x96\x7B\n");
}

TEST_F(BuiltinTools, AnEditNeverChangesDamagedBytesElsewhere) {
    put("marked", "\xEF\xBB\xBFone \xFF");
    edit("marked", "one", "two");
    EXPECT_EQ(bytes_of(root / "marked"), "\xEF\xBB\xBFtwo \xFF");
    put("wide", "\xFF\xFEx\0\x3D\xD8"s);
    EXPECT_ERROR(edit("wide", "x", "y"), InvalidInput, "not clean UTF-16LE");
}

TEST_F(BuiltinTools, AnEditThatIsUnclearChangesNothing) {
    const std::string text = "caf\xE9\n  one\n  two\naaa\n";
    put("file", text);
    EXPECT_ERROR(edit("file", "three", "x"), InvalidInput, "not in the file;");
    EXPECT_ERROR(edit("file", "one\ntwo", "x"), InvalidInput, "its start is at line 2, column 3");
    EXPECT_ERROR(edit("file", "aa", "x"), InvalidInput, "again at line 4, column 2");
    EXPECT_ERROR(edit("file", "", "x"), InvalidInput, "empty");
    EXPECT_ERROR(edit("file", "one", "one"), InvalidInput, "the same");
    EXPECT_ERROR(edit("file", "one", "一"), InvalidInput, "cannot hold");
    EXPECT_EQ(bytes_of(root / "file"), text);
}

TEST_F(BuiltinTools, AListShowsOneFolderOrWhatAGlobMatches) {
    for (const char* path : {"b.txt", "ab.txt", "src/b.txt", "src/deep/c.h", ".git/d.txt"}) put(path, "");
    fs::create_directory(root / "none");
    EXPECT_EQ(call("list_files", Json::object()).text, ".git/\nab.txt\nb.txt\nnone/\nsrc/\n");
    EXPECT_EQ(list("src"), "src/b.txt\nsrc/deep/\n");
    EXPECT_EQ(list("none"), "[The folder is empty]\n");
    EXPECT_EQ(list(".", "*.txt"), "ab.txt\nb.txt\nsrc/b.txt\n");
    EXPECT_EQ(list("src", "*.{txt,h}"), "src/b.txt\nsrc/deep/c.h\n");
    EXPECT_EQ(list(".", "**/b.txt"), "b.txt\nsrc/b.txt\n");
    EXPECT_EQ(list(".", "./src/*.*"), "src/b.txt\n");
    EXPECT_EQ(list(".", "src/**/*.*"), "src/b.txt\nsrc/deep/c.h\n");
    EXPECT_ERROR(list("absent"), NotFound, "absent");
}

TEST_F(BuiltinTools, ASearchTakesTextOrARegex) {
    put("a.c", "int f(x);\nTotal = 12\n");
    put("b/long", repeated("é", 3000) + "needle" + repeated("é", 3000));
    EXPECT_EQ(search("f(x)"), "a.c:1: int f(x);\n");
    EXPECT_EQ(search(R"((?i)total\s*=\s*\d+)"), "a.c:2: Total = 12\n");
    EXPECT_TRUE(search("f(").starts_with("a.c:1: int f(x);\n[Taken as plain text"));
    EXPECT_TRUE(contains(search(R"((a)\1)"), "not supported"));
    EXPECT_EQ(search("Total", "b"), "[No line matches]\n");
    const std::string found = search("needle", "b/long");
    EXPECT_TRUE(contains(found, "éneedleé"));
    EXPECT_LT(found.size(), 300U);
    EXPECT_EQ(valid_utf8_prefix(found), found.size());
}

TEST_F(BuiltinTools, LongListsComeInPagesAndCanBeCancelled) {
    std::string names;
    std::string matches;
    for (int i = 100; i < 300; ++i) {
        const std::string name = repeated("n", 100) + std::to_string(i);
        put(name, "needle\n");
        names += name + "\n";
        matches += name + ":1: needle\n";
    }
    EXPECT_EQ(all_pages("list_files", Json::object()), names);
    EXPECT_EQ(all_pages("search_files", {{"pattern", "needle"}}), matches);
    cancelled = [] { return true; };
    EXPECT_ERROR(search("needle"), Busy, "cancelled");
}

TEST_F(BuiltinTools, TheShellGivesBothStreamsAndTheStatus) {
    put("file", "here\n");
    const Result good = shell("cat file; echo warning >&2; cat");
    EXPECT_EQ(good.text, "here\nwarning\n");
    EXPECT_FALSE(good.is_error);
    EXPECT_EQ(shell("true").text, "[Done, with no output]");
    const Result bad = shell("printf partial; exit 3");
    EXPECT_EQ(bad.text, "partial\n[Ended with exit status 3]");
    EXPECT_TRUE(bad.is_error);
}

TEST_F(BuiltinTools, TheShellKeepsBothEndsOfALongOutput) {
    const std::string text = shell("echo first; yes €€€ | head -n 100000; echo last").text;
    EXPECT_TRUE(text.starts_with("first\n"));
    EXPECT_TRUE(text.ends_with("\nlast\n"));
    EXPECT_TRUE(contains(text, "bytes are left out"));
    EXPECT_EQ(valid_utf8_prefix(text), text.size());
}

TEST_F(BuiltinTools, TheShellStopsAtItsTimeOut) {
    options.shell_timeout = std::chrono::seconds(1);
    const Result result = shell("trap '' TERM; yes");
    EXPECT_TRUE(result.text.ends_with("[Stopped at the limit of 1 s]"));
    EXPECT_TRUE(result.is_error);
}

TEST_F(BuiltinTools, TheShellCanBeCancelledAndLeavesNothingRunning) {
    ASSERT_EQ(mkfifo((root / "pipe").c_str(), 0600), 0);
    // The pipe ends only when the command in the background has died.
    std::jthread watcher([&] { EXPECT_EQ(bytes_of(root / "pipe"), ""); });
    cancelled = [&] { return fs::exists(root / "started"); };
    const Result result = shell("{ touch started; sleep 1000; } > pipe & wait");
    EXPECT_TRUE(result.text.ends_with("[Cancelled]"));
    EXPECT_TRUE(result.is_error);
    watcher.join();
    EXPECT_EQ(shell("touch again").text, "[Cancelled before it started]");
    EXPECT_FALSE(fs::exists(root / "again"));
}

}  // namespace
}  // namespace surefoot::agent
