// Asserts that a statement throws an Error with a given code and a message that contains a given text.
#pragma once

#include <gtest/gtest.h>

#include <string_view>

#include "base/error.h"

namespace surefoot::testing {

template <class Action>
::testing::AssertionResult throws_error(Action action, ErrorCode code, std::string_view text) {
    try {
        action();
    } catch (const Error& error) {
        if (error.code() == code && std::string_view(error.what()).find(text) != std::string_view::npos) {
            return ::testing::AssertionSuccess();
        }
        return ::testing::AssertionFailure() << "it threw " << name_of(error.code()) << ": " << error.what();
    }
    return ::testing::AssertionFailure() << "it threw nothing";
}

}  // namespace surefoot::testing

#define EXPECT_ERROR(statement, code, text) \
    EXPECT_TRUE(::surefoot::testing::throws_error([&] { (void)(statement); }, ::surefoot::ErrorCode::code, text))
