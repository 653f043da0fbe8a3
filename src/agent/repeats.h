// Notices a call that was made before: by a model that goes round in circles, or before a crash.
#pragma once

#include <cstddef>
#include <optional>
#include <set>
#include <string>

#include "agent/store.h"
#include "agent/transcript.h"

namespace surefoot::agent {

// The same for two calls of one tool with the same arguments, in any order and spacing.
std::string identity_of(const Call& call);

// What to tell the model in place of running a call, if it is needless in the present task. It is so when no other call
// has run since the same one, unless that failed for the first time; when the calls and results since then only retrace
// the round before; and when it was denied in a turn from `first_turn` on. `allowed` is a number of further repeats.
std::optional<std::string> why_needless(const Transcript& transcript, const Call& call, std::size_t allowed,
                                        std::size_t first_turn);

// How many of the last replies held nothing but repeats that did not run.
std::size_t idle_replies(const Transcript& transcript);
// The messages for a model that is stuck: the task again, in place of those replies, which it would only copy.
Messages request_for_answer(const Transcript& transcript);

// The identities of the calls since the last answer that may or may not have run, delegated ones included.
std::set<std::string> unconfirmed_calls(const Store& store, const Conversation& conversation);

}  // namespace surefoot::agent
