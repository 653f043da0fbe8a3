// Times compiling schemas and computing masks with a model's vocabulary, on one thread.
//
//     constraint_bench MODEL.gguf CASES.jsonl [EVERY]   real schemas, or every EVERY-th; masks along valid instances
//     constraint_bench MODEL.gguf                       made-up schemas, each ten times the size of the last
//
// Each schema is compiled once, so no cache has met it.

#include <algorithm>
#include <chrono>
#include <numeric>

#include <fmt/core.h>

#include "base/error.h"
#include "base/json.h"
#include "base/text_file.h"
#include "constraint/matcher.h"
#include "constraint/schema.h"
#include "model/model.h"

namespace surefoot {
namespace {

using Samples = std::vector<double>;

// Appends the microseconds that `work` takes.
template <class Work>
auto timed(Samples& samples, Work work) {
    const auto start = std::chrono::steady_clock::now();
    auto result = work();
    samples.push_back(std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count());
    return result;
}

double mean(const Samples& samples) {
    return std::accumulate(samples.begin(), samples.end(), 0.0) / static_cast<double>(samples.size());
}

void print_row(std::string_view name, Samples samples) {
    std::ranges::sort(samples);
    const auto at = [&](std::size_t percent) { return samples.at((samples.size() - 1) * percent / 100); };
    fmt::print("{:<22}{:>8}{:>10.0f}{:>10.0f}{:>10.0f}{:>10.0f}{:>10.0f}\n", name, samples.size(), mean(samples),
               at(50), at(90), at(99), at(100));
}

class Bench {
public:
    explicit Bench(const char* model) : vocabulary_(load_vocabulary(model)), compiler_(vocabulary_) {
        Samples tables;
        timed(tables, [this] { return compiler_.compile("start: \"a\""); });
        fmt::print("{} tokens; their tables took {:.0f} ms\n", vocabulary_->size(), tables[0] / 1000);
    }

    void run_cases(const std::string& file, std::size_t every) {
        LineReader reader(file);
        while (const auto line = reader.next()) {
            if (reader.line_number() % every != 0) continue;
            const Json entry = parse_json(*line, file);
            std::vector<std::string> instances;
            for (const Json& test : entry["tests"]) {
                if (test["valid"] == true) instances.push_back(dump_spaced(test["data"]));
            }
            try {
                measure(entry["schema"], instances);
            } catch (const Error& error) {
                fmt::print("{}: {}\n", dump_compact(entry["id"]), error.what());
            }
        }
        fmt::print("{:<22}{:>8}{:>10}{:>10}{:>10}{:>10}{:>10}\n", "microseconds", "n", "mean", "median", "p90", "p99",
                   "max");
        print_row("compile", compiles_);
        print_row("compile, cached", cached_);
        print_row("mask", masks_);
        print_row("validate an instance", checks_);
        fmt::print("{:.1f}% of the tokens were forced; the mask ruled out the usual token {} times\n",
                   100.0 * static_cast<double>(forced_) / static_cast<double>(masks_.size()), unusual_);
    }

    void run_sizes() {
        fmt::print("{:>10}{:>12}{:>12}\n", "properties", "compile ms", "mask us");
        for (int size = 10; size <= 10000; size *= 10) {
            Json::object_t properties;
            Json::object_t instance;
            Json required = Json::array();
            for (int i = 0; i < size; ++i) {
                const std::string name = fmt::format("field_{}", i);
                properties.emplace_back(name, i % 2 == 0 ? Json{{"type", "string"}} : Json{{"enum", {name, i}}});
                instance.emplace_back(name, name);
                if (i % 4 == 0) required.push_back(name);
            }
            masks_.clear();
            measure({{"type", "object"}, {"properties", properties}, {"required", required}}, {dump_spaced(instance)});
            fmt::print("{:>10}{:>12.1f}{:>12.0f}\n", size, compiles_.back() / 1000, mean(masks_));
        }
    }

private:
    void measure(const Json& source, const std::vector<std::string>& instances) {
        const auto compile = [&] { return compiler_.compile("start: " + Schema(source).lark()); };
        timed(compiles_, compile);
        for (const std::string& instance : instances) {
            follow(timed(cached_, compile), vocabulary_->encode(instance));
            const Schema schema(source);
            timed(checks_, [&] { return schema.check(instance); });
        }
    }

    void follow(Matcher matcher, const Tokens& tokens) {
        for (const Token& token : tokens) {
            if (!matcher.accepts({&token, 1})) return;
            const TokenMask mask = timed(masks_, [&] { return matcher.mask(); });
            forced_ += mask.first(2).size() == 1 ? 1 : 0;
            unusual_ += mask.has(token) ? 0 : 1;
            matcher.advance(token);
        }
    }

    std::shared_ptr<const Vocabulary> vocabulary_;
    GrammarCompiler compiler_;
    Samples compiles_;
    Samples cached_;
    Samples masks_;
    Samples checks_;
    std::size_t forced_ = 0;
    std::size_t unusual_ = 0;
};

}  // namespace
}  // namespace surefoot

int main(int argc, char** argv) try {
    if (argc < 2) throw std::runtime_error("usage: constraint_bench MODEL.gguf [CASES.jsonl [EVERY]]");
    surefoot::Bench bench(argv[1]);
    if (argc == 2) {
        bench.run_sizes();
    } else {
        bench.run_cases(argv[2], argc > 3 ? std::max(1UL, std::stoul(argv[3])) : 1);
    }
} catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 2;
}
