// Times whole decode steps on our kernels and on llama.cpp's, alternating between them, beside the time that it
// takes just to read the weights.
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstring>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include <fmt/core.h>
#include <llama.h>

#include "base/error.h"
#include "kernels/dispatcher.h"
#include "model/cores.h"
#include "model/model.h"

namespace surefoot {
namespace {

constexpr int most_drafted = 16;
constexpr int longest_step = 512;
constexpr int seed_tokens = 16;
constexpr std::size_t least_rounds = 3;
constexpr double budget_ms = 1200;  // for each size of step

template <class Action>
double milliseconds(const Action& action) {
    const auto start = std::chrono::steady_clock::now();
    action();
    return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
}

double median(std::vector<double> values) {
    std::ranges::sort(values);
    return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

// It drives llama.cpp directly, because Context has no way to fill its cache without computing it.
class Stepper {
public:
    Stepper(const std::string& path, Kernels kernels, int length)
        : model_(path, {.kernels = kernels, .gpu_layers = 0}), length_(length) {
        llama_context_params params = llama_context_default_params();
        params.n_ctx = static_cast<std::uint32_t>(length + longest_step);
        params.n_batch = params.n_ubatch = longest_step;
        params.n_outputs_max = most_drafted;
        params.n_seq_max = 2;
        params.kv_unified = true;
        params.n_threads = params.n_threads_batch = usable_cores();
        if (const kernels::InstructionSet* set = model_.instruction_set()) {
            dispatcher_ = std::make_unique<kernels::Dispatcher>(*set, params);
        }
        context_.reset(llama_init_from_model(model_.handle(), params));
        if (!context_) throw Error(ErrorCode::TooLarge, "cannot create a context of that length");
        if (dispatcher_) dispatcher_->attach(*context_, most_drafted);
        fill();
    }

    const Model& model() const { return model_; }

    // A draft wants the logits of every token, and a prompt those of its last.
    double step(int tokens) {
        const double time = milliseconds([&] { decode(length_, tokens); });
        llama_memory_seq_rm(llama_get_memory(context_.get()), 0, length_, -1);
        return time;
    }

private:
    void decode(int first, int count) {
        llama_batch batch = llama_batch_init(count, 0, 1);
        batch.n_tokens = count;
        for (int index = 0; index < count; ++index) {
            batch.token[index] = (first + index) * 7919 % static_cast<int>(model_.vocabulary()->size());
            batch.pos[index] = first + index;
            batch.n_seq_id[index] = 1;
            batch.seq_id[index][0] = 0;
            batch.logits[index] = count <= most_drafted || index == count - 1 ? 1 : 0;
        }
        const int status = llama_decode(context_.get(), batch);
        llama_batch_free(batch);
        if (status != 0) throw Error(ErrorCode::Internal, fmt::format("a step failed with status {}", status));
    }

    // Computes a few tokens, and copies their keys and values to all other positions.
    void fill() {
        decode(0, seed_tokens);
        llama_memory_t memory = llama_get_memory(context_.get());
        std::vector<std::uint8_t> state(llama_state_seq_get_size(context_.get(), 0));
        llama_state_seq_get_data(context_.get(), state.data(), state.size(), 0);
        for (int first = seed_tokens; first < length_; first += seed_tokens) {
            llama_state_seq_set_data(context_.get(), state.data(), state.size(), 1);
            llama_memory_seq_add(memory, 1, -1, -1, first);
            llama_memory_seq_cp(memory, 1, 0, -1, -1);
            llama_memory_seq_rm(memory, 1, -1, -1);
        }
        llama_memory_seq_rm(memory, 0, length_, -1);
        step(1);
    }

    Model model_;
    int length_;
    std::unique_ptr<kernels::Dispatcher> dispatcher_;
    std::unique_ptr<llama_context, void (*)(llama_context*)> context_{nullptr, llama_free};
};

// Touches every cache line of `bytes` bytes on all cores, with huge pages and prefetching, and does nothing else.
double read_time(std::size_t bytes) {
    void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) throw Error(ErrorCode::TooLarge, "there is no room for a copy of the weights");
#ifdef MADV_HUGEPAGE
    madvise(memory, bytes, MADV_HUGEPAGE);
#endif
    const auto* data = static_cast<const volatile char*>(std::memset(memory, 1, bytes));
    const auto cores = static_cast<std::size_t>(usable_cores());
    const auto read_part = [&](std::size_t part) {
        for (std::size_t at = bytes / cores * part; at < bytes / cores * (part + 1); at += 64) {
            __builtin_prefetch(static_cast<const char*>(memory) + at + 4096, 0, 2);
            [[maybe_unused]] const char byte = data[at];
        }
    };
    std::vector<double> times(7);
    for (double& time : times) {
        time = milliseconds([&] {
            std::vector<std::thread> threads;
            for (std::size_t part = 1; part < cores; ++part) threads.emplace_back(read_part, part);
            read_part(0);
            for (std::thread& thread : threads) thread.join();
        });
    }
    munmap(memory, bytes);
    return median(times);
}

void run(const std::string& path, int length, const std::vector<int>& sizes) {
    if (length < seed_tokens || std::ranges::min(sizes) < 1 || std::ranges::max(sizes) > longest_step) {
        throw Error(ErrorCode::InvalidInput,
                    fmt::format("CONTEXT is at least {}, and TOKENS is from 1 to {}", seed_tokens, longest_step));
    }
    Stepper own(path, Kernels::Auto, length);
    Stepper stock(path, Kernels::Stock, length);
    const kernels::InstructionSet* set = own.model().instruction_set();
    const std::size_t bytes = llama_model_size(own.model().handle());
    fmt::print("{}, {} threads, {} tokens of context; reading {} MB of weights takes {:.1f} ms\n",
               set != nullptr ? set->name : "no kernels", usable_cores(), length, bytes / 1000000, read_time(bytes));
    fmt::print("tokens   auto ms  stock ms  speed-up  rounds\n");
    for (const int tokens : sizes) {
        std::vector<double> own_times;
        std::vector<double> stock_times;
        for (double spent = 0; spent < budget_ms || own_times.size() < least_rounds;) {
            spent += own_times.emplace_back(own.step(tokens));
            spent += stock_times.emplace_back(stock.step(tokens));
        }
        fmt::print("{:6} {:9.1f} {:9.1f} {:9.2f} {:7}\n", tokens, median(own_times), median(stock_times),
                   median(stock_times) / median(own_times), own_times.size());
        std::fflush(stdout);
    }
}

}  // namespace
}  // namespace surefoot

int main(int argc, char** argv) {
    if (argc < 3) {
        fmt::print(stderr, "usage: step_bench MODEL CONTEXT [TOKENS...]\n");
        return 2;
    }
    try {
        std::vector<int> sizes;
        for (int index = 3; index < argc; ++index) sizes.push_back(std::atoi(argv[index]));
        surefoot::run(argv[1], std::atoi(argv[2]), sizes.empty() ? std::vector{1, 2, 4, 8, 16, 128} : sizes);
    } catch (const std::exception& error) {
        fmt::print(stderr, "step_bench: {}\n", error.what());
        return 2;
    }
}
