// Extraction through the C++ layer. The model is random, so the schema dictates the record.
#include "capi/harness.h"

namespace surefoot::testing {
namespace {

class Extractions : public WithModels {
protected:
    Extraction with(const std::string& more = "") const {
        return Extraction(engine, R"({"schema": {"const": {"a": 1}}, "describe_schema": false)" + more + "}");
    }

    Engine engine = load(write(), {.parallel = 2});
};

TEST_F(Extractions, GivesALineForEachInputInOrderAndThenNothing) {
    Extraction extraction = with();
    extraction.add_text("note", "the cat");
    extraction.add_path(folder.path() / "absent");
    extraction.add_path(folder.write("b.txt", "the dog"));
    EXPECT_TRUE(extraction.next().value().starts_with(R"({"source": "note", "record": {"a": 1}, "fields": {"/a": )"));
    EXPECT_FAILURE(extraction.add_text("late", "x"), "wrong_order", "has started");
    EXPECT_TRUE(mentions(extraction.next().value(), R"("error": {"code": "not_found")"));
    EXPECT_TRUE(mentions(extraction.next().value(), R"(b.txt", "record")"));
    EXPECT_FALSE(extraction.next());
    EXPECT_FALSE(extraction.next());
}

TEST_F(Extractions, OneThatWasFreedMidwayIsResumed) {
    const std::string out = R"(, "out": ")" + (folder.path() / "out.csv").string() + "\"";
    for (const char* expected : {R"("source": "0")", R"("source": "1")"}) {
        Extraction extraction = with(out);
        for (int i = 0; i < 50; ++i) extraction.add_text(std::to_string(i), "the cat");
        EXPECT_TRUE(mentions(extraction.next().value(), expected));
    }
}

TEST_F(Extractions, RefusesBadOptionsByName) {
    EXPECT_FAILURE(Extraction(engine, "{}"), "invalid_argument", "schema");
    EXPECT_FAILURE(with(R"(, "colum": "x")"), "unsupported", "colum");
    EXPECT_FAILURE(with(R"(, "stop": "x")"), "unsupported", "stop");
    Extraction extraction = with(R"(, "format": "xml")");
    for (int call = 0; call < 2; ++call) EXPECT_FAILURE(extraction.next(), "invalid_argument", "jsonl or csv");
    EXPECT_NULL_REFUSED(surefoot_extraction_add_path(nullptr, "x"), "extraction");
}

}  // namespace
}  // namespace surefoot::testing
