#include <gtest/gtest.h>

#include <random>

#include "base/json.h"
#include "base/json_scanner.h"
#include "base/limits.h"
#include "base/spawn.h"
#include "base/text_file.h"
#include "base/utf8.h"
#include "support/expect_error.h"
#include "support/scratch_folder.h"

namespace surefoot {
namespace {

using namespace std::string_literals;

TEST(JsonScanner, NamesTheRoleOfEachByte) {
    // K and k begin and end a key, V and v a value; a scalar ends before a byte that is marked with !.
    const std::string text = R"({"a\"": [1.5, "}"], "b": null} x [)";
    const std::string want = R"(VK...k__VV..!_V.vv__K.k__V...!___V)";
    JsonScanner scanner;
    std::string roles;
    for (const char byte : text) {
        const JsonScanner::Step step = scanner.step(byte);
        roles += step.ends_scalar ? '!' : "_KkVv."[static_cast<std::size_t>(step.role)];
    }
    EXPECT_EQ(roles, want);
}

TEST(JsonScanner, KnowsWhatWouldCloseAnUnfinishedText) {
    JsonScanner scanner;
    for (const char byte : R"({"a": [{"b": "\u00e)"s) scanner.step(byte);
    EXPECT_EQ(scanner.closers(), "}]}");
    EXPECT_TRUE(scanner.in_escape());
    scanner.step('9');
    EXPECT_FALSE(scanner.in_escape());
    EXPECT_EQ(scanner.state(), JsonScanner::State::InString);
}

TEST(Utf8, RepairsEachMaximalInvalidSequenceOnce) {
    EXPECT_EQ(to_valid_utf8("a\xE2\x82z\xFF\xF0\x9F\x98\x80"), "a\uFFFDz\uFFFD\U0001F600");
    EXPECT_EQ(to_valid_utf8("\xED\xA0\x80"), "\uFFFD\uFFFD\uFFFD");
    EXPECT_EQ(to_valid_utf8("\xC0\xAF\xF0\x9F"), "\uFFFD\uFFFD\uFFFD");
}

TEST(Utf8, AStreamGivesValidChunksAndTheSameTextHoweverItIsCut) {
    std::mt19937 random(1);
    const std::string alphabet = "a\xC3\xA9\xE2\x82\xAC\xF0\x9F\x98\x80\xFF";
    for (int round = 0; round < 500; ++round) {
        std::string bytes;
        std::string streamed;
        Utf8Stream stream;
        for (int i = 0; i < 12; ++i) {
            const std::string part = alphabet.substr(random() % alphabet.size(), random() % 5);
            const std::string chunk = stream.push(part);
            ASSERT_EQ(valid_utf8_prefix(chunk), chunk.size());
            bytes += part;
            streamed += chunk;
        }
        ASSERT_EQ(streamed + stream.finish(), to_valid_utf8(bytes));
    }
}

TEST(Json, KeepsKeyOrderAndWritesFixedSeparators) {
    const Json value = parse_json(R"({"z":[1,2.5,{}],"a":{"é":null}})", "it");
    EXPECT_EQ(dump_spaced(value), R"({"z": [1, 2.5, {}], "a": {"é": null}})");
}

TEST(Json, NamesThePlaceOfAFault) {
    EXPECT_ERROR(parse_json("{\n  \"a\": 1,\n}", "it"), InvalidInput, "line 3, column 1");
    EXPECT_ERROR(parse_json("{\"a\": 1,\n \"a\": 2}", "it"), InvalidInput, "line 2, column 4: the key \"a\"");
    EXPECT_ERROR(parse_json("1e999", "it"), InvalidInput, "overflow");
    EXPECT_ERROR(parse_json("{}\0x"s, "it"), InvalidInput, "NUL");
    EXPECT_ERROR(parse_json("", "it"), InvalidInput, "it is empty");
}

TEST(Json, RefusesNestingPastTheLimit) {
    const auto nested = [](std::size_t depth) { return std::string(depth, '[') + std::string(depth, ']'); };
    EXPECT_TRUE(parse_json(nested(limits::json_depth), "it").is_array());
    EXPECT_ERROR(parse_json(nested(limits::json_depth + 1), "it"), TooLarge, "nested");
}

TEST(TextFile, EverySpellingOfAFileReadsTheSame) {
    const testing::ScratchFolder folder;
    for (const std::string& bytes : {"a\n\U0001F600"s,
                                     "\xEF\xBB\xBF"
                                     "a\r\n\U0001F600"s,
                                     "a\r\U0001F600"s,
                                     "\xFF\xFE"
                                     "a\0\r\0\n\0\x3D\xD8\0\xDE"s,
                                     "\xFE\xFF\0a\0\n\xD8\x3D\xDE\0"s, "a\0\n\0\x3D\xD8\0\xDE"s}) {
        EXPECT_EQ(read_text_file(folder.write("file", bytes)), "a\n\U0001F600");
    }
    EXPECT_EQ(read_text_file(folder.write("file", "")), "");
    EXPECT_EQ(read_text_file(folder.write("file", "x")), "x");
}

TEST(TextFile, ABadLineIsNamedAndTheNextCanBeRead) {
    const testing::ScratchFolder folder;
    LineReader reader(folder.write("file", "one\ncaf\xE9\nthree\n"));
    EXPECT_EQ(reader.next(), "one");
    EXPECT_ERROR(reader.next(), InvalidInput, "line 2, column 4");
    EXPECT_EQ(reader.next(), "three");
    EXPECT_EQ(reader.next(), std::nullopt);
}

TEST(TextFile, AnotherEncodingIsReadOnRequestButAMarkWins) {
    EXPECT_EQ(decode_text("caf\xE9 \x80\r\n", "it", "windows-1252"), "café €\n");
    EXPECT_EQ(decode_text("\xEF\xBB\xBF€", "it", "latin1"), "€");
    EXPECT_ERROR(decode_text("a\n\x82", "it", "shift_jis"), InvalidInput,
                 "it is not Shift_JIS text, at line 2, column 1");
    EXPECT_ERROR(decode_text("\xFF\xFEx\0y"s, "it"), InvalidInput, "not UTF-16LE text, at line 1, column 2");
    EXPECT_ERROR(decode_text("a", "it", "klingon"), InvalidInput, "klingon");
}

TEST(TextFile, ACharacterOrALineEndMayStraddleTwoReads) {
    const testing::ScratchFolder folder;
    std::string bytes;
    std::string text;
    for (int line = 0; line < 100000; ++line) {  // five bytes each, so that reads end at every offset
        bytes += "€\r\n";
        text += "€\n";
    }
    EXPECT_TRUE(read_text_file(folder.write("file", bytes)) == text);
}

TEST(TextFile, APipeIsReadAsItFills) {
    const Pipe pipe;
    ASSERT_EQ(write(pipe.writer.get(), "one\r", 4), 4);
    LineReader reader("/dev/fd/" + std::to_string(pipe.reader.get()));
    EXPECT_EQ(reader.next(), "one");
    ASSERT_EQ(write(pipe.writer.get(), "\ntwo\n", 5), 5);
    EXPECT_EQ(reader.next(), "two");
}

TEST(TextFile, NamesAMissingFileAndAFolder) {
    const testing::ScratchFolder folder;
    EXPECT_ERROR(read_text_file(folder.path() / "absent"), NotFound, "absent");
    EXPECT_ERROR(read_text_file(folder.path()), Io, "directory");
}

TEST(Error, AFrontEndWordsPathsAndLeavesTextAlone) {
    const auto fail = [] { throw Error(ErrorCode::TooLarge, "the word context is long; raise " + mention("context")); };
    try {
        blaming("stop", fail);
        FAIL();
    } catch (const Error& error) {
        EXPECT_STREQ(error.what(), "stop: the word context is long; raise context");
        const Error worded = error.worded({{"context", "--ctx"}}).worded({{"stop", "--stop"}, {"--ctx", "twice"}});
        EXPECT_STREQ(worded.what(), "--stop: the word context is long; raise --ctx");
        EXPECT_EQ(worded.param(), "stop");
        EXPECT_EQ(worded.code(), ErrorCode::TooLarge);
    }
}

}  // namespace
}  // namespace surefoot
