// Notices a call that was made before: by a model that goes round in circles, or before a crash.
#pragma once

#include <cstddef>
#include <set>
#include <string>

#include "agent/store.h"
#include "agent/transcript.h"

namespace surefoot::agent {

// The same for two calls of one tool with the same arguments, in any order and spacing.
std::string identity_of(const Call& call);

// The call of the present task that makes this one needless, or null. Making a call again has a point once a new call
// has run, once its result has left the context, and once after an error. Beyond that, `allowed` repeats may run.
const Call* find_repeated(const Transcript& transcript, const Call& call, std::size_t allowed);

// Whether the last two replies held nothing but needless calls.
bool is_stuck(const Transcript& transcript);
// The messages for a model that is stuck: the task again, in place of the two replies that it would only copy.
Json request_for_answer(const Transcript& transcript);

// The identities of the calls since the last answer that may or may not have run, delegated ones included.
std::set<std::string> doubtful_calls(const Store& store, const Conversation& conversation);

}  // namespace surefoot::agent
