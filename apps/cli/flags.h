// The command line's options as plain values, so that only arguments.cpp needs the parser.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace surefoot::cli {

struct ModelFlags {
    std::string model;
    std::optional<std::string> draft;
    bool draft_anyway = false;
    std::string speculate = "auto";
    std::string kernels = "auto";
    int threads = 0;
    std::size_t context = 0;
    std::string cache_type = "f16";
    std::optional<std::string> cache_dir;
    std::optional<std::string> cache_size;
    std::optional<int> gpu_layers;
    std::vector<std::string> workers;  // HOST:PORT
    std::optional<std::string> chat_template;
    std::optional<std::string> projector;
    std::vector<std::string> adapters;  // [NAME=]PATH
    std::size_t parallel = 1;
    bool verbose = false;
};

// Those of a model that an agent's file names.
using TeammateFlags = std::function<ModelFlags(const std::string& name)>;

// A flag that stands for one field of a request.
struct RequestFlag {
    std::string flag;
    std::string field;
    std::vector<std::string> values;  // as typed; empty if it was not given
};

// A flag that turns one of a request's switches away from its default.
struct SwitchFlag {
    std::string field;
    bool value = false;
    bool given = false;
};

struct RequestFlags {
    std::vector<RequestFlag> numbers;
    std::vector<SwitchFlag> switches;
    std::vector<std::string> stop;
    std::vector<std::string> logit_bias;  // ID=BIAS
    std::optional<std::string> system;
    std::optional<std::string> schema;
    bool json = false;
    std::optional<std::string> regex;
    std::optional<std::string> grammar;
    std::optional<std::string> choice;
    std::optional<std::string> adapter;
    bool adapter_is_implied = false;  // by the one --lora
    std::vector<std::string> images;
    bool stats = false;
    bool trace = false;
    bool no_history = false;

    bool wants_json() const { return schema || json; }
};

struct ExtractFlags {
    std::vector<std::string> inputs;
    std::optional<std::string> column;
    std::optional<std::string> id_column;
    std::optional<std::string> encoding;
    std::optional<std::string> out;
    std::optional<std::string> format;
    std::vector<std::string> servers;
    std::string api_key;
    std::vector<std::string> aliases;  // of the model, under which a server may have it
};

struct WorkerFlags {
    std::string listen = "127.0.0.1:50052";
    int threads = 0;
    std::optional<std::string> memory;
};

struct AgentFlags {
    std::vector<RequestFlag> numbers;  // their fields are an agent's options
    std::vector<std::string> mcp_config;
    std::vector<std::string> tools;
    std::vector<std::string> allow;
    std::vector<std::string> deny;
    std::optional<std::string> workspace;
    std::vector<std::string> agents;  // only `mcp` takes several
    std::vector<std::string> rules;
    bool sandbox = false;
    std::optional<std::string> memory;
    std::optional<std::string> resume;
    std::optional<std::string> store;
    bool require_tool = false;
    TeammateFlags teammate;
    std::vector<std::string> defaulted;  // the flags that were not typed, but configured
};

}  // namespace surefoot::cli
