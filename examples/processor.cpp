// A custom logits processor: the model goes on with a text, and then does so again without the letter "e".
//
//   c++ processor.cpp $(pkg-config --cflags --libs surefoot) -o processor
//   ./processor HuggingFaceTB/SmolLM2-135M-Instruct [THREADS]
#include <cmath>
#include <iostream>
#include <string>
#include <vector>

#include <surefoot/surefoot.hpp>

int main(int argc, char** argv) try {
    if (argc < 2) {
        std::cerr << "usage: " << argv[0] << " MODEL [THREADS]\n";
        return 2;
    }
    surefoot::EngineOptions options;
    if (argc > 2) options.threads = static_cast<std::uint32_t>(std::stoul(argv[2]));
    const surefoot::Engine engine(argv[1], options);

    // It is called once for each token, so it may keep state of its own.
    std::vector<surefoot::Token> banned;
    const auto without_e = [&](surefoot::Span<float> logits, surefoot::Span<const surefoot::Token> /*so_far*/) {
        if (banned.empty()) {
            for (surefoot::Token token = 0; static_cast<std::size_t>(token) < logits.size(); ++token) {
                if (engine.detokenize({token}).find_first_of("eE\n") != std::string::npos) banned.push_back(token);
            }
        }
        for (const surefoot::Token token : banned) logits[static_cast<std::size_t>(token)] = -INFINITY;
    };

    const std::string prompt = "Lisbon is a city";
    surefoot::Sequence sequence(engine, R"({"temperature": 0, "repeat_penalty": 1.2, "max_tokens": 16, "stop": "\n"})");
    sequence.append_text(prompt);
    const std::size_t start = sequence.size();

    while (sequence.finish() == SUREFOOT_FINISH_NONE) sequence.generate_next_token();
    std::cout << prompt << sequence.output() << '\n';

    sequence.truncate(start);
    while (sequence.finish() == SUREFOOT_FINISH_NONE) sequence.generate_next_token_with(without_e);
    std::cout << prompt << sequence.output() << '\n';
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
