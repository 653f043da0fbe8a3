// Files, folders, PDFs and tables as people save them.
#include "extract/inputs.h"

#include <sys/stat.h>

#include <cstdlib>

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "support/captured_log.h"
#include "support/expect_error.h"
#include "support/scratch_folder.h"

namespace surefoot::extract {
namespace {

using namespace std::string_literals;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::StartsWith;

// With a line of text on each page. Poppler rebuilds the missing table of objects.
std::string pdf_of(const std::vector<std::string>& pages) {
    std::string kids;
    std::string objects;
    for (std::size_t i = 0; i < pages.size(); ++i) {
        const std::string content = fmt::format("BT /F 12 Tf 20 100 Td ({}) Tj ET", pages[i]);
        kids += fmt::format("{} 0 R ", 3 + 2 * i);
        objects += fmt::format(
            "{} 0 obj <</Type/Page/Parent 2 0 R/MediaBox[0 0 300 200]/Contents {} 0 R"
            "/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>> endobj\n"
            "{} 0 obj <</Length {}>> stream\n{}\nendstream endobj\n",
            3 + 2 * i, 4 + 2 * i, 4 + 2 * i, content.size(), content);
    }
    return fmt::format(
        "%PDF-1.4\n1 0 obj <</Type/Catalog/Pages 2 0 R>> endobj\n2 0 obj <</Type/Pages/Kids[{}]/Count {}>> endobj\n"
        "{}trailer <</Root 1 0 R>>\n%%EOF\n",
        kids, pages.size(), objects);
}

class Reading : public ::testing::Test {
protected:
    // "SOURCE: TEXT" or "SOURCE! CODE: MESSAGE" for each document, without the scratch folder's path.
    std::vector<std::string> read(const std::vector<std::string>& names, const InputOptions& options = {}) const {
        Inputs inputs(options, {folder.path() / "out.jsonl"});
        for (const std::string& name : names) inputs.add_path(folder.path() / name);
        std::vector<std::string> seen;
        const std::string root = folder.path().string() + "/";
        while (const std::optional<Document> document = inputs.next({})) {
            const auto& [source, text, error] = *document;
            std::string line = error ? fmt::format("{}! {}: {}", source, name_of(error->code()), error->what())
                                     : fmt::format("{}: {}", source, text);
            for (std::size_t at = 0; (at = line.find(root)) != std::string::npos;) line.erase(at, root.size());
            seen.push_back(line);
        }
        return seen;
    }

    std::vector<std::string> rows(const std::string& name, const std::string& bytes,
                                  const InputOptions& options = {.column = "text"}) const {
        folder.write(name, bytes);
        return read({name}, options);
    }

    testing::ScratchFolder folder;
};

TEST_F(Reading, AFolderGivesItsFilesByNameEachOnceAndNeverTheOutput) {
    std::filesystem::create_directories(folder.path() / "b/.git");
    for (const char* name : {"c.txt", "b/z", "b/.git/HEAD", ".DS_Store", "a.txt", "out.jsonl"}) folder.write(name, "x");
    std::filesystem::create_directory_symlink("..", folder.path() / "b/up");
    EXPECT_THAT(read({"c.txt", "./", "b/z", "out.jsonl"}), ElementsAre("c.txt: x", "a.txt: x", "b/z: x"));
}

TEST_F(Reading, WhatCannotBeReadIsADocumentWithAnError) {
    folder.write("a.zip", "PK\3\4\x14\0\0\0"s);
    folder.write("b.txt", "one\ncaf\xE9");
    std::filesystem::create_symlink("nowhere", folder.path() / "c");
    ASSERT_EQ(mkfifo((folder.path() / "d").c_str(), 0600), 0);
    folder.write("e.txt", "\xEF\xBB\xBFgood\r\n");
    EXPECT_THAT(read({"."}),
                ElementsAre(StartsWith("a.zip! unsupported: a.zip is a binary file"),
                            AllOf(HasSubstr("line 2, column 4"), HasSubstr("give encoding")),
                            StartsWith("c! not_found"), "d! unsupported: d is not a regular file", "e.txt: good\n"));
    EXPECT_THAT(read({"b.txt"}, {.encoding = "windows-1252"}), ElementsAre("b.txt: one\ncafé"));
}

TEST_F(Reading, APdfGivesItsTextOrSaysWhyNot) {
    folder.write("a", pdf_of({"Total 12.50"}));
    folder.write("scan.pdf", pdf_of({"", ""}));
    folder.write("torn.pdf", "%PDF-1.4\n1 0 obj");
    folder.write("mixed.pdf", pdf_of({"One", "", "Three"}));
    const testing::CapturedLog log;
    EXPECT_THAT(read({"a", "scan.pdf", "torn.pdf", "mixed.pdf"}),
                ElementsAre("a: Total 12.50\n\f", StartsWith("scan.pdf! unsupported: scan.pdf has no text layer"),
                            HasSubstr("cannot read torn.pdf as a PDF"), "mixed.pdf: One\n\f\fThree\n\f"));
    EXPECT_THAT(log.text(), HasSubstr("mixed.pdf has no text on page 2;"));
}

TEST_F(Reading, APdfWithoutPopplerNamesThePackage) {
    folder.write("a.pdf", pdf_of({"One"}));
    const std::string path = std::getenv("PATH");
    setenv("PATH", folder.path().c_str(), 1);
    const std::vector<std::string> seen = read({"a.pdf"});
    setenv("PATH", path.c_str(), 1);
    EXPECT_THAT(seen, ElementsAre(HasSubstr("install poppler-utils")));
}

TEST_F(Reading, EverySpellingOfATableGivesTheSameDocuments) {
    for (const std::string& bytes : {
             "id,text\n1,\"a, \"\"b\"\"\"\n2,\"c\nd\"\n"s,
             "\xEF\xBB\xBFid,text\r\n1,\"a, \"\"b\"\"\"\r\n2,\"c\r\nd\""s,
             "sep=;\nid;text;\n1;a, \"b\";\n;;\n2;\"c\nd\";\n;;\n"s,
             "Export, May\n\nTEXT \t\"the\nid\"\na, \"b\"\t1\n  \n\"c\nd\"\t2\n"s,
             "id, text\r1, \"a, \"\"b\"\"\"\r2, \"c\rd\"\r"s,
             "id, text, x\n1,\"a, \"\"b\"\"\"\n2, \"c\nd\", 3\n"s,
             "text\na, \"b\"\n\"c\nd\"\n"s,
             "{\"text\": \"a, \\\"b\\\"\"}\n\n{\"id\": 2, \"text\": \"c\\nd\"}"s,
             "[\n{\"text\": \"a, \\\"b\\\"\"},\n{\"text\": \"c\\nd\"}]"s,
         }) {
        EXPECT_THAT(rows("t", bytes), ElementsAre("t#1: a, \"b\"", "t#2: c\nd")) << bytes;
    }
}

TEST_F(Reading, ABadRowIsNamedAndTheNextIsRead) {
    EXPECT_THAT(rows("t.csv", "id,text\n1,a,b\n2,\"caf\xE9\nx\"\n3\n4,\"open\n5,\"x\"\n6,good\n7,\"open\n8,x\n"),
                ElementsAre(HasSubstr("has 2 cells, but line 2 has 3"), HasSubstr("line 3, column 7"),
                            HasSubstr("line 5 has 1"), HasSubstr("quote on line 6 of t.csv is not closed"),
                            "t.csv#5: good", AllOf(StartsWith("t.csv!"), HasSubstr("quote on line 9"))));
    EXPECT_THAT(rows("t.jsonl", "{\"text\": null}\n{\"body\": 1}\n{oops\n7\n{\"text\": \"good\"}\n"),
                ElementsAre(HasSubstr("must be a string"), HasSubstr("has no \"text\"; it has \"body\""),
                            HasSubstr("line 3 of t.jsonl as JSON"), HasSubstr("not a JSON object"), "t.jsonl#5: good"));
}

TEST_F(Reading, ARowWithoutTextIsNamed) {
    EXPECT_THAT(rows("t.csv", "id,text\n\nTotal, \n"), ElementsAre(HasSubstr("\"text\" in line 3 of t.csv is empty")));
    EXPECT_THAT(rows("t.jsonl", R"({"text": ""})"), ElementsAre(HasSubstr("line 1 of t.jsonl is empty")));
}

TEST_F(Reading, AColumnThatIsMissingOrAmbiguousIsRefused) {
    EXPECT_THAT(rows("t.csv", "id;body\n1;a\n"), ElementsAre(HasSubstr("no column \"text\"; it has \"id\", \"body\"")));
    EXPECT_THAT(rows("t.csv", "text,text\na,b\n"), ElementsAre(HasSubstr("2 columns named \"text\"")));
    EXPECT_THAT(rows("t.csv", "Text,text\na,b\n"), ElementsAre("t.csv#1: b"));
}

TEST_F(Reading, IdsNameTheRowsAndNoSourceComesTwice) {
    EXPECT_THAT(rows("t.csv", "id,text\nk,a\nk (2),b\nk,c\n,d\n", {.column = "text", .id_column = "id"}),
                ElementsAre("t.csv#k: a", "t.csv#k (2): b", "t.csv#k (3): c", "t.csv#row 4: d"));
    EXPECT_THAT(
        rows("t.jsonl", R"({"id": 7, "mail": {"parts": ["a"]}})", {.column = "/mail/parts/0", .id_column = "id"}),
        ElementsAre("t.jsonl#7: a"));
}

TEST_F(Reading, ASurveyCountsDocumentsAndRefusesInputsOfWhichNoneOpens) {
    Inputs inputs({.column = "text"}, {});
    inputs.add_path(folder.write("a.csv", "body\nx\n"));
    EXPECT_ERROR(inputs.survey(), InvalidInput, "no column");
    inputs.add_path(folder.write("b.csv", "text\nx\n\"y\nz\"\n"));
    EXPECT_EQ(inputs.survey(), 3);
    EXPECT_ERROR(Inputs({.id_column = "id"}, {}), InvalidInput, "needs column");
}

}  // namespace
}  // namespace surefoot::extract
