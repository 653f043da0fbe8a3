// Where models come from and where they are kept. docs/models.md lists the environment variables.
#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <string>
#include <thread>

namespace surefoot::hub {

struct Settings {
    std::filesystem::path store;
    std::filesystem::path shared_cache;  // the cache of Hugging Face's own clients, which is only read; may be empty
    std::string endpoint;
    std::string token;
    bool offline = false;
    bool stored_only = false;                  // nothing is downloaded or imported
    std::chrono::seconds listing_timeout{30};  // the longest silence while connecting or listing
    std::chrono::seconds download_timeout{30};
    std::chrono::milliseconds retry_pause{500};  // doubles with each attempt that brings no new byte
    std::function<void(std::chrono::milliseconds)> sleep = [](auto time) { std::this_thread::sleep_for(time); };

    static Settings from_environment();
};

// Whether an environment variable is 1, on, yes or true, as Hugging Face's clients read it.
bool is_switched_on(const char* variable);

}  // namespace surefoot::hub
