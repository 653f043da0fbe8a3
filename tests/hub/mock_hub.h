// A Hugging Face hub on loopback with one repository, "owner/repo", and faults that a test can switch on.
#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

namespace httplib {
class Server;
struct Request;
struct Response;
}  // namespace httplib

namespace surefoot::testing {

class MockHub {
public:
    struct Behaviour {
        std::map<std::string, std::string> files;
        std::map<std::string, std::string> served;  // bytes sent in place of the listed ones
        std::size_t page_size = 100;
        std::size_t listed_size = 0;  // if not zero, the size that the listing gives for every file
        std::size_t break_after = 0;  // if not zero, each download breaks after this many bytes
        std::size_t never_past = 0;   // if not zero, no byte from this offset on is ever sent
        int refusals = 0;             // the next requests get status 503
        std::string retry_after;      // if not empty, they get 429 with this header instead
        bool ignores_ranges = false;
        bool answers_with_html = false;
        std::string token;               // required, if not empty
        std::string redirect_downloads;  // to this URL, if not empty
    };

    struct Seen {
        std::string target;
        std::string range;
        std::string authorization;
    };

    MockHub();
    MockHub(const MockHub&) = delete;
    MockHub& operator=(const MockHub&) = delete;
    ~MockHub();

    const std::string& url() const { return url_; }
    // Change it only between pulls.
    Behaviour& behaviour() { return behaviour_; }
    // The requests so far whose target contains `part`.
    std::vector<Seen> requests(const std::string& part = "") const;

private:
    void answer(const httplib::Request& request, httplib::Response& response);
    void list(const httplib::Request& request, httplib::Response& response) const;
    void send(const std::string& bytes, const httplib::Request& request, httplib::Response& response) const;

    mutable std::mutex mutex_;
    Behaviour behaviour_;
    std::vector<Seen> seen_;
    std::unique_ptr<httplib::Server> server_;
    std::string url_;
    std::thread thread_;
};

}  // namespace surefoot::testing
