#include "cli/check_command.h"

#include <algorithm>
#include <cstdio>

#include <fmt/core.h>

#include "base/error.h"
#include "base/json.h"
#include "base/log.h"
#include "base/text_file.h"
#include "base/utf8.h"
#include "constraint/matcher.h"
#include "constraint/schema.h"
#include "constraint/schema_file.h"
#include "constraint/token_tables.h"

namespace surefoot::cli {
namespace {

void print_keywords(const std::vector<Enforcement>& keywords, bool by_mask, std::string_view heading) {
    std::string lines;
    const std::string* pointer = nullptr;
    for (const Enforcement& keyword : keywords) {
        if (keyword.by_mask != by_mask) continue;
        const bool same_line = pointer != nullptr && *pointer == keyword.pointer;
        lines += (same_line ? ", " : fmt::format("\n  #{}: ", keyword.pointer)) + keyword.keyword;
        pointer = &keyword.pointer;
    }
    fmt::print("{}:{}\n", heading, lines.empty() ? " nothing" : lines);
}

int print_verdict(const Schema& schema, const std::string& file) {
    try {
        const std::string text = read_text_file(file);
        const auto violation = schema.check(text);
        if (!violation) {
            fmt::print("{}: valid\n", file);
        } else if (violation->keyword == "syntax") {
            fmt::print("{}: invalid: {}\n", file, violation->message);
        } else {
            fmt::print("{}: invalid at {}: {}\n", file, line_and_column(text, violation->begin), violation->message);
        }
        return violation ? 1 : 0;
    } catch (const Error& error) {
        fmt::print(stderr, "surefoot: {}\n", error.what());
        return 2;
    }
}

Matcher start_of(const Schema& schema) {
    static const GrammarCompiler compiler(byte_vocabulary());
    return compiler.compile("start: " + schema.lark());
}

bool mask_accepts(Matcher matcher, const std::string& text) {
    const Tokens bytes(reinterpret_cast<const unsigned char*>(text.data()),
                       reinterpret_cast<const unsigned char*>(text.data() + text.size()));
    for (const Token& byte : bytes) {
        if (!matcher.accepts({&byte, 1})) return false;
        matcher.advance(byte);
    }
    return matcher.complete();
}

const Json& tests_of(const Json& line, std::size_t number) {
    const auto has_data = [](const Json& test) { return test.is_object() && test.contains("data"); };
    if (line.is_object() && line.contains("schema") && line.contains("tests") && line["tests"].is_array() &&
        std::ranges::all_of(line["tests"], has_data)) {
        return line["tests"];
    }
    throw Error(ErrorCode::InvalidInput,
                fmt::format(R"(line {} needs a "schema", and a list of "tests" that each have "data")", number));
}

void judge(const Json& source, const Json& tests, Json& result) {
    std::vector<bool> mask(tests.size());
    std::vector<bool> valid(tests.size());
    try {
        const Schema schema = Schema::even_if_unsatisfiable(source);
        for (std::size_t i = 0; i < tests.size(); ++i) valid[i] = !schema.check(dump_spaced(tests[i]["data"]));
        if (schema.contradiction().empty()) {
            const Matcher start = start_of(schema);
            for (std::size_t i = 0; i < tests.size(); ++i) mask[i] = mask_accepts(start, dump_spaced(tests[i]["data"]));
        }
    } catch (const Error& error) {
        result["error"] = error.what();
    }
    result["mask"] = mask;
    result["valid"] = valid;
}

}  // namespace

int check_schema(const std::string& schema, const std::vector<std::string>& instances) {
    set_log_sink(nullptr);  // the warnings are part of the result
    const Schema compiled = Schema::even_if_unsatisfiable(read_schema_file(schema));
    int status = 0;
    if (compiled.contradiction().empty()) {
        start_of(compiled);  // throws if the grammar is past a limit
        const std::vector<Enforcement> keywords = compiled.enforcement();
        print_keywords(keywords, true, "Enforced by the mask");
        print_keywords(keywords, false, "Checked after generation");
    } else {
        fmt::print("unsatisfiable: {}\n", compiled.contradiction());
        status = 1;
    }
    for (const std::string& warning : compiled.warnings()) fmt::print("warning: {}\n", warning);
    for (const std::string& instance : instances) status = std::max(status, print_verdict(compiled, instance));
    return status;
}

int check_cases(const std::string& file) {
    set_log_sink(nullptr);
    int status = 0;
    for (LineReader reader(file);;) {
        Json result = Json::object({{"id", nullptr}});
        try {
            const auto text = reader.next();
            if (!text) return status;
            if (text->find_first_not_of(" \t") == std::string::npos) continue;
            const Json line = parse_json(*text, fmt::format("the case on line {}", reader.line_number()));
            if (line.is_object() && line.contains("id")) result["id"] = line["id"];
            const Json& tests = tests_of(line, reader.line_number());
            judge(line["schema"], tests, result);
        } catch (const Error& error) {
            if (error.code() == ErrorCode::Io) throw;
            result.update({{"error", error.what()}, {"mask", Json::array()}, {"valid", Json::array()}});
            status = 2;
        }
        fmt::print("{}\n", dump_compact(result));
        std::fflush(stdout);
    }
}

}  // namespace surefoot::cli
