#include "hub/mock_hub.h"

#include <httplib.h>

#include <algorithm>

#include <fmt/core.h>

#include "hub/checksum.h"

namespace surefoot::testing {
namespace {

std::string digest(hub::Checksum checksum, const std::string& bytes) {
    checksum.add(bytes);
    return checksum.finish();
}

}  // namespace

MockHub::MockHub() : server_(std::make_unique<httplib::Server>()) {
    server_->new_task_queue = [] { return new httplib::ThreadPool(2); };
    server_->set_keep_alive_max_count(1);
    server_->Get(".*",
                 [this](const httplib::Request& request, httplib::Response& response) { answer(request, response); });
    url_ = fmt::format("http://127.0.0.1:{}", server_->bind_to_any_port("127.0.0.1"));
    thread_ = std::thread([this] { server_->listen_after_bind(); });
    server_->wait_until_ready();
}

MockHub::~MockHub() {
    server_->stop();
    thread_.join();
}

std::vector<MockHub::Seen> MockHub::requests(const std::string& part) const {
    const std::scoped_lock lock(mutex_);
    std::vector<Seen> found = seen_;
    std::erase_if(found, [&](const Seen& seen) { return seen.target.find(part) == std::string::npos; });
    return found;
}

void MockHub::answer(const httplib::Request& request, httplib::Response& response) {
    const std::scoped_lock lock(mutex_);
    seen_.push_back({request.target, request.get_header_value("Range"), request.get_header_value("Authorization")});
    const std::string files = "/owner/repo/resolve/main/";
    const std::size_t at = request.path.find(files);
    const std::string name = at == std::string::npos ? "" : request.path.substr(at + files.size());

    if (behaviour_.refusals > 0) {
        --behaviour_.refusals;
        response.status = behaviour_.retry_after.empty() ? 503 : 429;
        if (response.status == 429) response.set_header("Retry-After", behaviour_.retry_after);
    } else if (!behaviour_.token.empty() && seen_.back().authorization != "Bearer " + behaviour_.token) {
        response.status = 401;
        response.set_header("X-Error-Message", "Access to this model is restricted");
    } else if (behaviour_.answers_with_html) {
        response.set_content("<html>Please log in</html>", "text/html");
    } else if (request.path.ends_with("/api/models/owner/repo/tree/main")) {
        list(request, response);
    } else if (!behaviour_.files.contains(name)) {
        response.status = 404;
    } else if (!behaviour_.redirect_downloads.empty()) {
        response.set_redirect(behaviour_.redirect_downloads + request.path);
    } else {
        send((behaviour_.served.contains(name) ? behaviour_.served : behaviour_.files).at(name), request, response);
    }
}

void MockHub::list(const httplib::Request& request, httplib::Response& response) const {
    const std::size_t first = request.has_param("cursor") ? std::stoul(request.get_param_value("cursor")) : 0;
    const std::size_t last = first + behaviour_.page_size;
    std::string body = R"([{"type": "directory", "oid": "0", "size": 0, "path": "docs"})";
    std::size_t index = 0;
    for (const auto& [path, bytes] : behaviour_.files) {
        if (++index <= first || index > last) continue;
        const std::size_t size = behaviour_.listed_size != 0 ? behaviour_.listed_size : bytes.size();
        body += fmt::format(R"(, {{"type": "file", "path": "{}", "size": {}, "oid": "{}")", path, size,
                            digest(hub::Checksum::git_blob(size), bytes));
        if (path.ends_with(".gguf") || path.ends_with(".safetensors")) {
            body +=
                fmt::format(R"(, "lfs": {{"size": {}, "oid": "{}"}})", size, digest(hub::Checksum::sha256(), bytes));
        }
        body += "}";
    }
    if (last < behaviour_.files.size()) {
        response.set_header("Link",
                            fmt::format(R"(<{}{}?recursive=true&cursor={}>; rel="next")", url_, request.path, last));
    }
    response.set_content(body + "]", "application/json");
}

void MockHub::send(const std::string& bytes, const httplib::Request& request, httplib::Response& response) const {
    // httplib has no switch for this.
    if (behaviour_.ignores_ranges) const_cast<httplib::Request&>(request).ranges.clear();
    const std::size_t most = behaviour_.break_after != 0 ? behaviour_.break_after : bytes.size();
    const std::size_t end = behaviour_.never_past != 0 ? behaviour_.never_past : bytes.size();
    response.set_content_provider(bytes.size(), "application/octet-stream",
                                  [=](std::size_t offset, std::size_t length, httplib::DataSink& sink) {
                                      const std::size_t count = std::min({length, most, end - std::min(end, offset)});
                                      if (count > 0) sink.write(&bytes[offset], count);
                                      return count == length;
                                  });
}

}  // namespace surefoot::testing
