#include "cli/arguments.h"

#include <array>
#include <functional>
#include <span>
#include <string_view>

#include <CLI/CLI.hpp>

#include "base/error.h"
#include "bench/bench.h"
#include "cli/changes_command.h"
#include "cli/check_command.h"
#include "cli/commands.h"
#include "cli/completion.h"
#include "cli/console.h"
#include "cli/conversations_command.h"
#include "cli/defaults.h"
#include "cli/help_formatter.h"
#include "cli/hub_commands.h"
#include "cli/permissions_command.h"
#include "cli/publisher_sampling.h"
#include "cli/serve_command.h"
#include "cli/session.h"
#include "model/backend.h"

namespace surefoot::cli {
namespace {

constexpr const char* model_help =
    "A GGUF file, a folder of safetensors, OWNER/REPO[:QUANT] on Hugging Face, or a model of Ollama's";
constexpr int most_parallel = 64;

struct NumberFlag {
    const char* flag;
    const char* field;
    const char* help;
};
constexpr std::array<NumberFlag, 11> number_flags{{
    {"--max-tokens", "max_tokens", "The longest answer (4096)"},
    {"--temperature", "temperature", "0 is greedy (0)"},
    {"--seed", "seed", "Makes sampling repeatable"},
    {"--top-k", "top_k", "Sample among this many tokens"},
    {"--top-p", "top_p", "Sample among the tokens that hold this much probability"},
    {"--min-p", "min_p", "Drop tokens below this share of the likeliest"},
    {"--repeat-penalty", "repeat_penalty", "Divides the logits of recent tokens (1)"},
    {"--repeat-last-n", "repeat_last_n", "How many tokens count as recent (64)"},
    {"--presence-penalty", "presence_penalty", "Subtracted once for a token that was generated"},
    {"--frequency-penalty", "frequency_penalty", "Subtracted for each time that it was"},
    {"--reasoning-budget", "reasoning_budget", "The most tokens of thought; 0 switches thinking off"},
}};
struct SwitchName {
    std::string_view flag;
    const char* field;
    const char* help;
    bool with_tools = true;
};
constexpr std::array<SwitchName, 6> switch_flags{{
    {"--quote", "quote", "Free strings must be passages of the text", false},
    {"--extra-keys", "extra_keys", "Allow undeclared keys wherever the schema does"},
    {"--no-describe-schema", "describe_schema", "Do not show the model the schema"},
    {"--no-null-guesses", "null_guesses", "Keep a value that the model only guessed, where null is allowed"},
    {"--no-stop-loops", "stop_loops", "Let a model that repeats itself go on"},
    {"--close-json", "close_json", "Make an answer that is cut short parse", false},
}};
constexpr std::array<NumberFlag, 8> agent_flags{{
    {"--max-steps", "max_steps", "Replies for one task (20)"},
    {"--max-total-tokens", "max_total_tokens", "Tokens generated for one task"},
    {"--max-seconds", "max_seconds", "Time for one task"},
    {"--max-repeats", "max_repeats", "How often an identical call may run again (0)"},
    {"--max-depth", "max_depth", "Levels of delegation (2)"},
    {"--max-revisions", "max_revisions", "Of an answer that breaks a rule (2)"},
    {"--max-result-bytes", "max_result_bytes", "A longer result is cut (8192)"},
    {"--shell-timeout", "shell_timeout", "Seconds for one command of the shell tool (60)"},
}};

class CommandLine {
public:
    CommandLine() {
        app_.set_version_flag("--version", [] { return "surefoot " SUREFOOT_VERSION "\n" + describe_backend(); });
        app_.formatter(std::make_shared<HelpFormatter>());
        app_.require_subcommand(0, 1);
        app_.option_defaults()->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
        for (const NumberFlag& number : number_flags) request_.numbers.push_back({number.flag, number.field});
        for (const NumberFlag& number : agent_flags) agent_.numbers.push_back({number.flag, number.field});
        for (const SwitchName& name : switch_flags)
            request_.switches.push_back({name.field, !name.flag.starts_with("--no-")});
        add_store_commands();
        add_extract();
        add_inspect();
        add_run();
        add_chat();
        add_score();
        add_agent();
        add_conversations();
        add_changes();
        add_permissions();
        add_serve();
        add_mcp();
        add_worker();
        add_compat();
        add_check();
        add_bench();
        defaults_.attach(app_);
    }

    int dispatch(int count, const char* const* arguments) {
        if (count > 1 && std::string_view(arguments[1]) == "__complete") {
            return complete(app_, {arguments + 2, arguments + count});
        }
        arguments_ = {arguments, static_cast<std::size_t>(count)};
        program_ = count > 0 ? arguments[0] : "surefoot";
        try {
            app_.parse(count, arguments);
        } catch (const CLI::ParseError& error) {
            if (error.get_exit_code() == 0) return app_.exit(error);
            const bool lacks_model =
                std::string_view(error.what()) == "MODEL is required" && !app_.got_subcommand("models");
            throw Error(ErrorCode::InvalidInput,
                        std::string(error.what()) + "; " +
                            (lacks_model ? suggest_model(app_.get_subcommands().front()->get_name()) : "see --help"));
        }
        if (!action_) {
            print_note(app_.help());
            return exit_error;
        }
        defaults_.apply(app_);
        show_log(model_.verbose);
        try {
            if (publisher_sampling_ && !app_.got_subcommand("serve"))
                fill_from_publisher(model_.model, locate_model(model_.model), request_.numbers);
            imply_adapter();
            return action_();
        } catch (const Error& error) {
            const Wording request_flags{{"stop", "--stop"},
                                        {"logit_bias", "--logit-bias"},
                                        {"quote", "--quote"},
                                        {"close_json", "--close-json"}};
            throw defaults_.explained(error.worded(flag_wording()).worded(request_flags));
        }
    }

private:
    // A server's requests choose for themselves.
    void imply_adapter() {
        if (request_.adapter || model_.adapters.empty() || app_.got_subcommand("serve")) return;
        if (model_.adapters.size() == 1) {
            request_.adapter = adapter_sources(model_.adapters).front().name;
            request_.adapter_is_implied = true;
        } else if (!batch_ && agent_.agents.empty() && !agent_.resume) {
            throw Error::at("--lora", "is given more than once, so choose one with --adapter");
        }
    }

    CLI::App& add_command(CLI::App& parent, const char* name, const char* help, const std::function<int()>& action) {
        // An inner command's callback runs first, and wins.
        return *parent.add_subcommand(name, help)->callback([this, action] { action_ = action_ ? action_ : action; });
    }

    // A list takes one value each time that it is given, so that it does not swallow the prompt.
    static CLI::Option* add_list(CLI::App& command, const char* name, std::vector<std::string>& values,
                                 const char* help) {
        return command.add_option(name, values, help)
            ->allow_extra_args(false)
            ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
    }

    void add_model_flags(CLI::App& command) {
        command.add_option("MODEL", model_.model, model_help)->required();
        add_load_flags(command);
    }

    void add_load_flags(CLI::App& command) {
        const auto add = [&](const char* name, auto& value, const char* help) {
            return command.add_option(name, value, help)->group("Model");
        };
        CLI::Option* draft =
            add("--draft", model_.draft, "A smaller model that guesses for this one")->type_name("MODEL");
        command.add_flag("--draft-anyway", model_.draft_anyway, "Run a pair that `compat` refuses")
            ->group("Model")
            ->needs(draft);
        add("--speculate", model_.speculate, "off generates one token a step; chain drafts no branches")
            ->check(CLI::IsMember({"auto", "chain", "off"}));
        add("--kernels", model_.kernels, "stock uses llama.cpp's own")->check(CLI::IsMember({"auto", "stock"}));
        add("--threads", model_.threads, "By default, every physical core")->check(CLI::Range(1, 512));
        add("--ctx", model_.context, "Tokens in the cache, for all requests together")->check(CLI::Range(2, 1 << 30));
        add("--cache-type", model_.cache_type, "q8_0 nearly halves the cache's memory")
            ->check(CLI::IsMember({"f16", "q8_0"}));
        add("--gpu-layers", model_.gpu_layers, "On GPUs and workers; by default as many as fit")
            ->check(CLI::Range(0, 9999));
        add_list(command, "--rpc", model_.workers, "HOST:PORT of a `surefoot worker` for layers; repeatable")
            ->type_name("ADDRESS")
            ->delimiter(',')
            ->group("Model");
        add("--chat-template", model_.chat_template, "A Jinja file to use in place of the model's own")
            ->type_name("FILE");
        command.add_flag("--verbose", model_.verbose, "Show llama.cpp's log")->group("Model");
    }

    // For the commands that generate or score.
    void add_attachment_flags(CLI::App& command, bool chooses_adapter = true) {
        add_list(command, "--lora", model_.adapters, "A LoRA adapter, in GGUF or PEFT's folder; repeatable")
            ->type_name("[NAME=]PATH")
            ->group("Model");
        if (chooses_adapter)
            command.add_option("--adapter", request_.adapter, "Which of several to use")
                ->type_name("NAME")
                ->group("Model");
        command.add_option("--mmproj", model_.projector, "The image encoder, if it is not beside the model")
            ->type_name("FILE")
            ->group("Model");
    }

    void add_generation_flags(CLI::App& command) {
        add_model_flags(command);
        add_attachment_flags(command);
        add_disk_cache_flags(command);
    }

    CLI::Option* add_image_flag(CLI::App& command) {
        return add_list(command, "--image", request_.images, "A PNG, JPEG, WebP or GIF to show; repeatable")
            ->type_name("FILE");
    }

    void add_disk_cache_flags(CLI::App& command) {
        CLI::Option* folder =
            command.add_option("--cache-dir", model_.cache_dir, "Keep computed prompts here, for later processes")
                ->type_name("FOLDER")
                ->group("Model");
        command.add_option("--cache-size", model_.cache_size, "The most that this folder holds (4GB)")
            ->type_name("SIZE")
            ->group("Model")
            ->needs(folder);
    }

    static void add_numbers(CLI::App& command, std::span<const NumberFlag> flags, std::vector<RequestFlag>& given,
                            const char* group) {
        for (std::size_t i = 0; i < flags.size(); ++i)
            add_list(command, flags[i].flag, given[i].values, flags[i].help)->type_name("N")->group(group);
    }

    void add_publisher_flag(CLI::App& command) {
        command.add_flag("--publisher-sampling", publisher_sampling_, "Default to the settings that `inspect` shows")
            ->group("Sampling");
    }

    void add_switches(CLI::App& command, bool with_tools) {
        for (std::size_t i = 0; i < switch_flags.size(); ++i) {
            const SwitchName& name = switch_flags.at(i);
            if (name.with_tools != with_tools) continue;
            command.add_flag(std::string(name.flag), request_.switches[i].given, name.help)->group("Constraint");
        }
    }

    // Those that can go with tools.
    void add_reply_flags(CLI::App& command) {
        command.add_option("--schema", request_.schema, "A JSON Schema, in JSON or YAML")
            ->type_name("FILE")
            ->group("Constraint");
        command.add_flag("--json", request_.json, "Any JSON object")->group("Constraint")->excludes("--schema");
        add_answer_flags(command);
    }

    // Those that can go with any constraint.
    void add_answer_flags(CLI::App& command) {
        command.add_option("--system", request_.system, "A system message");
        add_switches(command, true);
        add_numbers(command, number_flags, request_.numbers, "Sampling");
        add_publisher_flag(command);
        add_list(command, "--logit-bias", request_.logit_bias, "Added to a token's logit; repeatable")
            ->type_name("ID=BIAS")
            ->group("Sampling");
        command.add_flag("--stats", request_.stats, "Show the speed, and why speculation did or did not pay");
    }

    void add_request_flags(CLI::App& command) {
        add_reply_flags(command);
        const std::array constraints{
            command.add_option("--regex", request_.regex, "A regular expression for the whole answer"),
            command.add_option("--grammar", request_.grammar, "A grammar in Lark or GBNF")->type_name("FILE"),
            command.add_option("--choice", request_.choice, "One of a list, such as yes,no")};
        for (std::size_t i = 0; i < constraints.size(); ++i) {
            constraints.at(i)->group("Constraint")->excludes("--schema")->excludes("--json");
            for (std::size_t j = 0; j < i; ++j) constraints.at(i)->excludes(constraints.at(j));
        }
        add_switches(command, false);
        add_list(command, "--stop", request_.stop, "Ends the answer before this text; repeatable")->group("Sampling");
        command.add_flag("--trace", request_.trace, "Colour each token by its origin");
    }

    void add_store_commands() {
        CLI::App& pulling = add_command(app_, "pull", "Download or import a model, and print its path",
                                        [this] { return pull(model_.model, !no_warm_up_); });
        pulling.add_option("MODEL", model_.model, model_help)->required();
        pulling.add_flag("--no-warm-up", no_warm_up_, "Do not run the model for up to 40 s to prepare its drafts");
        CLI::App& models = add_command(app_, "models", "List the stored models, and Ollama's", list_models);
        add_command(models, "rm", "Remove a stored model", [this] { return remove_model(model_.model); })
            .add_option("MODEL", model_.model, "As `models` lists it")
            ->required();
    }

    void add_inspect() {
        CLI::App& command = add_command(app_, "inspect", "Say what a model is and needs, without reading its weights",
                                        [this] { return inspect(model_, request_.json); });
        add_model_flags(command);
        for (const char* name : {"--draft-anyway", "--draft", "--speculate", "--threads"})
            command.remove_option(command.get_option(name));
        command.add_flag("--json", request_.json, "Print the findings as JSON");
    }

    void add_extract() {
        CLI::App& command = add_command(app_, "extract", "Turn each document into a record under a schema", [this] {
            model_.parallel = shared_parallel_;
            for (const std::string& alias : defaults_.configuration().aliases()) {
                if (defaults_.configuration().model_named(alias) == model_.model) extract_.aliases.push_back(alias);
            }
            return run_extract(model_, request_, extract_);
        });
        add_generation_flags(command);
        command.add_option("INPUT", extract_.inputs, "Text files, PDFs, images, folders, or - for standard input")
            ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
        command.add_option("--schema", request_.schema, "The record's JSON Schema, in JSON or YAML")
            ->type_name("FILE")
            ->required();
        command.add_option("--out", extract_.out, "Write here, and resume what the file holds")->type_name("FILE");
        command.add_option("--format", extract_.format, "By default csv if --out ends so, and else jsonl")
            ->check(CLI::IsMember({"jsonl", "csv"}));
        CLI::Option* column =
            command.add_option("--column", extract_.column, "Inputs are CSV or JSONL, with a document in each row")
                ->type_name("NAME");
        command.add_option("--id-column", extract_.id_column, "Names each row in the output")
            ->type_name("NAME")
            ->needs(column);
        command.add_option("--encoding", extract_.encoding, "Of files that are not UTF-8, such as windows-1252")
            ->type_name("NAME");
        command.add_option("--parallel", shared_parallel_, "Documents at once, on each server (4)")
            ->check(CLI::Range(1, most_parallel));
        add_answer_flags(command);
        add_switches(command, false);
        command.remove_option(command.get_option("--close-json"));  // what was cut short is never a record
        CLI::Option* server =
            add_list(command, "--server", extract_.servers, "Let this `surefoot serve` run MODEL; repeatable")
                ->type_name("URL");
        command.add_option("--api-key", extract_.api_key, "For the servers")->needs(server);
        for (CLI::Option* option : command.get_options()) {
            const std::string name = option->get_name();
            const bool loads = option->get_group() == "Model" && name != "--adapter" && name != "--verbose";
            if (loads || name == "--stats" || name == "--publisher-sampling") server->excludes(option);
        }
    }

    void add_run() {
        CLI::App& run = add_command(app_, "run", "Answer a prompt, or a file of requests", [this] {
            return batch_ ? run_batch(model_, request_, *batch_) : run_prompt(model_, request_, prompt_, raw_);
        });
        add_generation_flags(run);
        run.add_option("PROMPT", prompt_, "The text, or - for standard input; text that is piped in goes before it");
        add_image_flag(run);
        add_request_flags(run);
        run.add_flag("--raw", raw_, "Continue the prompt, with no chat template")
            ->excludes("--system")
            ->excludes("--image")
            ->excludes("--reasoning-budget")
            ->excludes("--chat-template");
        CLI::Option* batch =
            run.add_option("--batch", batch_, R"(A {"custom_id", "body"} on each line; flags give defaults)")
                ->type_name("FILE");
        batch->excludes("PROMPT")->excludes("--raw")->excludes("--trace")->excludes("--image");
        run.add_option("--parallel", model_.parallel, "Lines of the batch at once (1)")
            ->check(CLI::Range(1, most_parallel))
            ->needs(batch);
    }

    void add_history_flag(CLI::App& command) {
        command.add_flag("--no-history", request_.no_history, "Do not keep what is typed for later sessions");
    }

    void add_chat() {
        CLI::App& command = add_command(app_, "chat", "Talk with a model", [this] { return chat(model_, request_); });
        add_generation_flags(command);
        add_request_flags(command);
        add_history_flag(command);
    }

    void add_score() {
        CLI::App& command = add_command(app_, "score", "Give a text's perplexity, or the probability of each choice",
                                        [this] { return score(model_, request_, prompt_, file_, raw_); });
        add_model_flags(command);
        add_attachment_flags(command);
        for (const char* name : {"--draft-anyway", "--draft", "--speculate"})
            command.remove_option(command.get_option(name));
        command.add_option("TEXT", prompt_, "The text or, with --choice, the prompt; - is standard input");
        command.add_option("--file", file_, "Read it from here")->type_name("FILE")->excludes("TEXT");
        CLI::Option* choice = command.add_option("--choice", request_.choice, "The answers to compare, such as yes,no");
        CLI::Option* raw =
            command.add_flag("--raw", raw_, "They continue the prompt, with no chat template")->needs(choice);
        command.add_option("--system", request_.system, "A system message")->needs(choice)->excludes(raw);
        add_image_flag(command)->needs(choice)->excludes(raw);
        command.add_flag("--json", request_.json, "Print JSON, with each token's log-probability");
    }

    void add_store_flag(CLI::App& command) {
        command.add_option("--store", agent_.store, "The conversations (~/.local/share/surefoot/conversations.db)")
            ->type_name("FILE");
    }

    // Those that an agent has whoever gives it its tasks.
    void add_agent_flags(CLI::App& command) {
        add_store_flag(command);
        for (CLI::Option* option :
             {add_list(command, "--mcp-config", agent_.mcp_config, "mcpServers JSON; repeatable")->type_name("FILE"),
              add_list(command, "--tool", agent_.tools,
                       "Switch on read_file, write_file, edit_file, list_files, search_files or shell")
                  ->type_name("NAME")
                  ->delimiter(','),
              command.add_option("--workspace", agent_.workspace, "Where the built-in tools work (.)")
                  ->type_name("FOLDER"),
              command.add_flag("--sandbox", agent_.sandbox,
                               "Work on a copy of the workspace, and get a diff to accept"),
              add_list(command, "--allow", agent_.allow,
                       "These run without asking, as in 'shell(git status*)'; repeatable")
                  ->type_name("PATTERN"),
              add_list(command, "--deny", agent_.deny, "These never run; repeatable")->type_name("PATTERN"),
              command.add_flag("--require-tool", agent_.require_tool, "The first step must be a call")}) {
            option->group("Tools");
        }
        add_numbers(command, agent_flags, agent_.numbers, "Limits");
        add_memory_flag(command, agent_.memory)->group("Limits");
    }

    static CLI::Option* add_memory_flag(CLI::App& command, std::optional<std::string>& size) {
        return command.add_option("--memory", size, "For all loaded models, such as 6GB (80% of the machine's)")
            ->type_name("SIZE");
    }

    const AgentFlags& agent_flags_given() {
        agent_.defaulted = defaults_.supplied();
        agent_.teammate = [this](const std::string& name) { return served(name, true).flags; };
        return agent_;
    }

    void add_agent() {
        CLI::App& command = add_command(app_, "agent", "Work on a task with tools",
                                        [this] { return run_agent(model_, request_, agent_flags_given(), prompt_); });
        add_generation_flags(command);
        command.add_option("TASK", prompt_, "The text, or - for standard input; without one, it is interactive");
        add_list(command, "--agent", agent_.agents, "A named agent, or its Markdown file")->type_name("NAME");
        command.add_option("--resume", agent_.resume, "Go on with a conversation, or with `last`")->type_name("ID");
        add_list(command, "--rule", agent_.rules, "A critic checks the answer against it; repeatable")
            ->type_name("TEXT");
        add_agent_flags(command);
        add_reply_flags(command);
        add_history_flag(command);
    }

    void add_mcp() {
        CLI::App& command = add_command(app_, "mcp", "Serve a model and agents as MCP tools, over stdio", [this] {
            model_.parallel = shared_parallel_;
            return serve_mcp(model_, request_, agent_flags_given());
        });
        add_generation_flags(command);
        command.add_option("--parallel", shared_parallel_, "Calls at once (4)")->check(CLI::Range(1, most_parallel));
        CLI::Option* agent =
            add_list(command, "--agent", agent_.agents, "Serve this agent too; repeatable")->type_name("NAME");
        const std::size_t before = command.get_options().size();
        add_agent_flags(command);
        for (const std::vector<CLI::Option*> all = command.get_options();
             CLI::Option * option : std::span(all).subspan(before))
            option->needs(agent);
        add_answer_flags(command);
        command.remove_option(command.get_option("--stats"));
    }

    // It has no --host, so that a default for `serve` cannot open it to the network.
    void add_worker() {
        CLI::App& command = add_command(app_, "worker", "Hold layers of a model for another machine's --rpc",
                                        [this] { return run_worker(worker_); });
        command.add_option("--listen", worker_.listen, "HOST:PORT, with no authentication (127.0.0.1:50052)")
            ->type_name("ADDRESS");
        command.add_option("--memory", worker_.memory, "The most to offer a model, such as 24GB (what is free)")
            ->type_name("SIZE");
        command.add_option("--threads", worker_.threads, "By default, every physical core")->check(CLI::Range(1, 512));
        command.add_flag("--verbose", model_.verbose, "Show connections, and llama.cpp's log");
    }

    void add_changes() {
        const auto list = [this] { return list_changes(request_.json); };
        CLI::App& command = add_command(app_, "changes", "Show, accept or discard what agents did in sandboxes", list);
        command.require_subcommand(0, 1);
        const auto add = [&](const char* name, const char* help, const std::function<int()>& action) {
            CLI::App& inner = add_command(command, name, help, action);
            inner.add_option("ID", id_, "A conversation's id, its beginning, or `last`")->required();
            return &inner;
        };
        for (CLI::App* printer : {&command, &add_command(command, "list", "List the sandboxes, the latest first", list),
                                  add("show", "Print the diff", [this] { return show_changes(id_, request_.json); })})
            printer->add_flag("--json", request_.json, "Print JSON");
        add("accept", "Apply it to the workspace, except for conflicts", [this] { return accept_changes(id_); });
        add("discard", "Drop it for good", [this] { return discard_changes(id_); });
    }

    void add_permissions() {
        const auto list = [this] { return list_permissions(request_.json); };
        CLI::App& command = add_command(app_, "permissions", "List, store or revoke what agents may always do", list);
        command.require_subcommand(0, 1);
        for (CLI::App* lister : {&command, &add_command(command, "list", "List those of every workspace", list)})
            lister->add_flag("--json", request_.json, "Print the list as JSON");
        CLI::App& allow =
            add_command(command, "allow", "Store some", [this] { return store_permissions(permissions_); });
        CLI::App& revoke =
            add_command(command, "revoke", "Remove some", [this] { return revoke_permissions(permissions_); });
        for (CLI::App* inner : {&allow, &revoke}) {
            inner->add_option("PATTERN", permissions_.patterns, "Such as read_file or 'shell(git status*)'")
                ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll)
                ->required(inner == &allow);
            inner->add_option("--workspace", permissions_.workspace, "Where they hold (.)")->type_name("FOLDER");
        }
        allow.add_flag("--only-in-sandbox", permissions_.only_in_sandbox, "They hold only with --sandbox");
        revoke.add_flag("--all", permissions_.all, "All of this workspace's");
    }

    void add_conversations() {
        const auto list = [this] { return list_conversations(agent_.store, request_.json); };
        CLI::App& command = add_command(app_, "conversations", "List, show, export or delete an agent's records", list);
        command.require_subcommand(0, 1);
        const auto add = [&](const char* name, const char* help, const std::function<int()>& action) {
            CLI::App& inner = add_command(command, name, help, action);
            add_store_flag(inner);
            return &inner;
        };
        add_store_flag(command);
        for (CLI::App* lister : {&command, add("list", "List them, the latest first", list)})
            lister->add_flag("--json", request_.json, "Print the list as JSON");
        const char* id_help = "An id, its beginning, or `last`";
        add("show", "Print one for reading", [this] { return show_conversation(agent_.store, id_); })
            ->add_option("ID", id_, id_help)
            ->required();
        add("export", "Print all of one as JSON", [this] { return export_conversation(agent_.store, id_); })
            ->add_option("ID", id_, id_help)
            ->required();
        add("delete", "Delete some for good", [this] { return delete_conversations(agent_.store, ids_); })
            ->alias("rm")
            ->add_option("ID", ids_, id_help)
            ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll)
            ->required();
    }

    void add_serve() {
        CLI::App& command = add_command(app_, "serve", "Serve models over HTTP", [this] {
            return serve(serve_, defaults_.configuration(), [this](const std::string& name) { return served(name); });
        });
        command.add_option("MODEL", serve_.models, std::string(model_help) + "; configured aliases are served too")
            ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
        add_load_flags(command);
        add_attachment_flags(command, false);
        add_disk_cache_flags(command);
        add_publisher_flag(command);
        const auto not_empty = [](const std::string& value) { return value.empty() ? "it is empty" : ""; };
        command.add_option("--host", serve_.server.host, "The address to listen on (127.0.0.1)")->check(not_empty);
        command.add_option("--port", serve_.server.port, "0 picks a free one (8080)")->check(CLI::Range(0, 65535));
        command.add_option("--parallel", shared_parallel_, "Requests at once, for each model (4)")
            ->check(CLI::Range(1, most_parallel));
        add_memory_flag(command, serve_.memory);
        command.add_option("--api-key", serve_.server.api_key, "Require this key")->check(not_empty);
        command.add_flag("--no-ui", serve_.no_page, "Do not serve the page at /");
        command.add_flag("--strict-fields", serve_.server.strict_fields, "Refuse a request with any unknown field");
    }

    // The same command line, with the defaults that one of its models has, and for a `teammate` without what fits only
    // MODEL.
    ServedModel served(const std::string& name, bool teammate = false) const {
        CommandLine own;
        own.app_.parse(static_cast<int>(arguments_.size()), arguments_.data());
        if (teammate) own.forget_attachments();
        own.defaults_.apply(own.app_, defaults_, name);
        own.model_.model = defaults_.configuration().model_named(name);
        own.model_.parallel = own.shared_parallel_;
        return {own.model_, own.publisher_sampling_, own.request_.numbers};
    }

    void forget_attachments() {
        for (const char* flag : {"--draft", "--chat-template", "--lora", "--mmproj"})
            app_.get_subcommands().front()->get_option(flag)->clear();
        model_.draft = model_.chat_template = model_.projector = std::nullopt;
        model_.adapters.clear();
    }

    void add_compat() {
        CLI::App& command = add_command(app_, "compat", "Say whether one model can draft for another", [this] {
            return compat(model_.model, model_.draft.value_or(""), request_.json);
        });
        command.add_option("TARGET", model_.model, model_help)->required();
        command.add_option("DRAFT", model_.draft, "The same")->required();
        command.add_flag("--json", request_.json, "Print the verdict as JSON");
    }

    void add_check() {
        CLI::App& command = add_command(app_, "check", "Explain a schema and judge instances, without a model", [this] {
            return cases_ ? check_cases(*cases_) : check_schema(request_.schema.value_or(""), instances_);
        });
        auto* schema = command.add_option("SCHEMA", request_.schema, "A JSON Schema file, in JSON or YAML");
        command.add_option("INSTANCE", instances_, "JSON files");
        command.add_option("--cases", cases_, "Lines of {\"id\", \"schema\", \"tests\": [{\"data\"}]}")
            ->type_name("FILE")
            ->excludes(schema);
        command.require_option(1, 0);
    }

    void add_bench() {
        CLI::App& command =
            add_command(app_, "bench", "Measure speed and accuracy, also against other servers", [this] {
                defaults_.hide_from_children();
                return run_bench(model_, bench_, program_);
            });
        add_model_flags(command);
        command.remove_option(command.get_option("--rpc"));  // a worker serves one program, and each variant is one
        add_list(command, "--workload", bench_.workloads, "Requests as for run --batch; repeatable")->type_name("FILE");
        add_list(command, "--peer", bench_.peers, "Another OpenAI-compatible server; repeatable")
            ->type_name("NAME=URL");
        add_list(command, "--peer-isa", bench_.peer_instruction_sets, "A peer's instruction set, for the report")
            ->type_name("NAME=TEXT");
        command.add_option("--extra-body", bench_.extra_body, "Request fields to add to every request")
            ->type_name("JSON");
        add_list(command, "--variants", bench_.variants, "Some of default,draft,plain,stock")->delimiter(',');
        command.add_option("--limit", bench_.limit, "An even sample of each workload")->check(CLI::PositiveNumber);
        command.add_option("--out", bench_.out, "The report goes to OUT.json and OUT.svg (surefoot-bench)");
    }

    CLI::App app_{"Structured output and tool calls from a local model.", "surefoot"};
    Defaults defaults_;
    std::function<int()> action_;
    std::span<const char* const> arguments_;
    std::string program_;
    ModelFlags model_;
    bool no_warm_up_ = false;
    RequestFlags request_;
    ExtractFlags extract_;
    WorkerFlags worker_;
    AgentFlags agent_;
    PermissionFlags permissions_;
    std::optional<std::string> file_;
    std::string id_;
    std::vector<std::string> ids_;
    std::optional<std::string> prompt_;
    std::optional<std::string> batch_;
    std::optional<std::string> cases_;
    std::vector<std::string> instances_;
    bool raw_ = false;
    bool publisher_sampling_ = false;
    ServeFlags serve_;
    std::size_t shared_parallel_ = 4;
    bench::Options bench_;
};

}  // namespace

int dispatch(int count, const char* const* arguments) { return CommandLine().dispatch(count, arguments); }

}  // namespace surefoot::cli
