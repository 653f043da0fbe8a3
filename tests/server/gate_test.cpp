#include "server/gate.h"

#include <gtest/gtest.h>

namespace surefoot::server {
namespace {

TEST(Gate, KnowsLoopbackInEverySpellingAndNothingElse) {
    for (const char* host : {"localhost", "LocalHost:80", "127.0.0.1", "127.8.9.1:8080", "::1", "[::1]", "[::1]:1"}) {
        EXPECT_TRUE(is_loopback(host)) << host;
    }
    for (const char* host : {"", "0.0.0.0", "::", "example.com", "localhost.example.com", "127.0.0.1.example.com:80",
                             "localhost:80@example.com"}) {
        EXPECT_FALSE(is_loopback(host)) << host;
    }
    EXPECT_TRUE(is_local_origin("http://localhost:5173"));
    for (const char* origin : {"null", "", "https://example.com", "http://localhost.example.com"})
        EXPECT_FALSE(is_local_origin(origin)) << origin;
}

TEST(Gate, WantsTheWholeKey) {
    const auto opens = [](const char* name, const char* value) {
        return has_key({.headers = {{name, value}}}, "secret");
    };
    EXPECT_TRUE(opens("Authorization", "Bearer secret"));
    EXPECT_TRUE(opens("authorization", "bearer secret"));
    EXPECT_TRUE(opens("X-Api-Key", "secret"));
    for (const char* value : {"", "secret", "Bearer ", "Bearer secre", "Bearer secretsecret", "Bearer Secret"})
        EXPECT_FALSE(opens("Authorization", value)) << value;
    for (const char* value : {"", "secre", "secretsecret", "Bearer secret"})
        EXPECT_FALSE(opens("x-api-key", value)) << value;
}

}  // namespace
}  // namespace surefoot::server
