#include "cli/manual.h"

#include <map>

#include <fmt/core.h>

#include "cli/console.h"
#include "hub/settings.h"
#include "hub/store.h"
#include "model/kind.h"

namespace surefoot::cli {
namespace {

constexpr const char* first_model = "ibm-granite/granite-4.0-350m";

std::string stored_generator() {
    try {
        for (const hub::StoredModel& model : hub::Store(hub::Settings::from_environment().store).list()) {
            if (model.whole && kind_of(model.path) == ModelKind::Generation) return model.name();
        }
    } catch (const Error&) {
        // A suggestion is no place for what is wrong with the store.
    }
    return {};
}

}  // namespace

Usage usage_of(const std::string& path) {
    static const std::map<std::string, Usage> usages{
        {"",
         {{},
          {"chat ibm-granite/granite-4.0-350m", "extract ibm-granite/granite-4.0-350m invoices/ --schema invoice.json",
           "serve ibm-granite/granite-4.0-350m", "run --help"}}},
        {"pull", {{}, {"pull ibm-granite/granite-4.0-350m", "pull HuggingFaceTB/SmolLM3-3B:q4_0"}}},
        {"models", {{}, {"models", "models rm HuggingFaceTB/SmolLM3-3B:q4_0"}}},
        {"extract",
         {{"--schema", "--out", "--quote", "--column", "--system", "--server"},
          {"extract MODEL invoices/ --schema invoice.json --out invoices.csv",
           "extract MODEL mails.csv --column body --schema order.yaml --quote",
           "extract MODEL invoices/ --schema invoice.json --server http://a:8080 --server http://b:8080"}}},
        {"worker", {{"--listen", "--memory"}, {"worker", "worker --listen 10.0.0.2:50052 --memory 24GB"}}},
        {"inspect", {{"--json", "--ctx"}, {"inspect MODEL", "inspect model.gguf --ctx 32768 --json"}}},
        {"run",
         {{"--schema", "--choice", "--system", "--image", "--max-tokens", "--temperature", "--stats"},
          {R"(run MODEL "Is the sea salty?" --choice yes,no)", "run MODEL - --schema booking.json < booking.txt",
           "run MODEL --batch requests.jsonl --parallel 4"}}},
        {"chat",
         {{"--system", "--temperature", "--max-tokens", "--ctx"},
          {"chat MODEL", R"(chat MODEL --system "Answer briefly." --temperature 0.7)"}}},
        {"score",
         {{"--file", "--choice", "--json"},
          {"score MODEL --file chapter.txt", R"(score MODEL "Is the sea salty?" --choice Yes,No)"}}},
        {"agent",
         {{"--tool", "--allow", "--sandbox", "--mcp-config", "--agent", "--resume", "--workspace"},
          {R"(agent MODEL "What does README.md say?" --tool read_file --allow read_file)",
           R"(agent MODEL "Fix the typo in a.txt" --sandbox --tool read_file,edit_file --allow '*')",
           "agent MODEL --resume last"}}},
        {"conversations",
         {{"--json"},
          {"conversations", "conversations show last", "conversations export last", "conversations delete 3fa9"}}},
        {"changes", {{"--json"}, {"changes", "changes show last", "changes accept last", "changes discard 3fa9"}}},
        {"permissions",
         {{"--json", "--workspace"},
          {"permissions", "permissions allow read_file 'shell(git status*)'", "permissions revoke --all"}}},
        {"serve",
         {{"--port", "--host", "--api-key", "--parallel", "--ctx", "--no-ui"},
          {"serve MODEL", "serve MODEL sentence-transformers/all-MiniLM-L6-v2 --port 9000 --api-key KEY"}}},
        {"mcp",
         {{"--agent", "--allow", "--workspace"},
          {"mcp MODEL", "mcp MODEL --agent librarian --workspace notes --allow read_file"}}},
        {"compat", {{"--json"}, {"compat HuggingFaceTB/SmolLM2-1.7B-Instruct HuggingFaceTB/SmolLM2-135M-Instruct"}}},
        {"check", {{"--cases"}, {"check invoice.json", "check invoice.json record.json"}}},
        {"bench",
         {{"--workload", "--peer", "--out"},
          {"bench MODEL", "bench MODEL --workload requests.jsonl --peer llama.cpp=http://127.0.0.1:8081"}}},
    };
    const auto found = usages.find(path.substr(0, path.find(' ')));
    return found != usages.end() ? found->second : Usage{};
}

std::string suggest_model(const std::string& command) {
    const std::string stored = stored_generator();
    if (stored.empty())
        return fmt::format("try `surefoot {} {}`, which downloads a small one (700 MB)", command, first_model);
    return fmt::format("try `surefoot {} {}`, which you have; `surefoot models` lists all", command, printable(stored));
}

}  // namespace surefoot::cli
