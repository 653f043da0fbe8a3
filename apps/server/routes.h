// What the server answers. Each protocol lists its routes in a file of its own.
#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/json_fwd.h"

namespace surefoot::server {

class Call;

// The body of an error, as a protocol's clients read it.
using ErrorShape = Json (*)(int status, const Error& error);

// The key, the Host check and the limits hold for every route. One for GET also answers HEAD.
struct Route {
    std::string_view method;
    std::string_view path;  // a final * stands for any text, which is Call::rest()
    ErrorShape errors;
    std::function<void(Call&)> handle;  // answers through the call, or throws
};

Json anthropic_error(int status, const Error& error);
Json ollama_error(int status, const Error& error);
Json openai_error(int status, const Error& error);
std::vector<Route> anthropic_routes();
std::vector<Route> embedding_routes();
std::vector<Route> extraction_routes();
std::vector<Route> model_routes();
std::vector<Route> ollama_routes();
std::vector<Route> openai_routes();
std::vector<Route> responses_routes();

}  // namespace surefoot::server
