#include "protocol/responses_store.h"

#include <algorithm>
#include <charconv>
#include <utility>

#include <fmt/core.h>

#include "base/random.h"

namespace surefoot::responses {
namespace {

constexpr std::string_view id_prefix = "resp_";
constexpr std::size_t id_digits = 32;

}  // namespace

std::size_t Stored::bytes() const {
    std::size_t sum = sizeof(Stored) + response.size();
    for (const std::string& item : items) sum += sizeof(std::string) + item.size();
    for (const Message& message : input) {
        sum += sizeof(Message) + message.parts.size() * sizeof(Part);
        for (const TextPart* part : message.all<TextPart>()) sum += part->text.size();
        for (const ImagePart* part : message.all<ImagePart>()) sum += part->bytes->size();
        for (const ReasoningPart* part : message.all<ReasoningPart>()) sum += part->text.size();
        for (const ResultPart* part : message.all<ResultPart>()) sum += part->call_id.size() + part->text.size();
        for (const CallPart* part : message.all<CallPart>())
            sum += part->id.size() + part->name.size() + part->arguments.size();
    }
    return sum;
}

std::string new_response_id() { return fmt::format("{}{:016x}{:016x}", id_prefix, random_bits(), random_bits()); }

std::string item_id(std::string_view kind, std::string_view response_id, std::size_t index) {
    return fmt::format("{}_{}{}", kind, response_id.substr(id_prefix.size()), index);
}

void Store::add(Stored stored) {
    const std::size_t size = stored.bytes();
    if (size > most_bytes_) return;
    const std::scoped_lock lock(mutex_);
    entries_.push_front(std::make_shared<const Stored>(std::move(stored)));
    for (bytes_ += size; entries_.size() > most_responses_ || bytes_ > most_bytes_; entries_.pop_back())
        bytes_ -= entries_.back()->bytes();
}

Store::Entries::iterator Store::place_of(std::string_view id) {
    return std::ranges::find_if(entries_, [id](const auto& entry) { return entry->id == id; });
}

std::shared_ptr<const Stored> Store::find(std::string_view id) {
    const std::scoped_lock lock(mutex_);
    const auto place = place_of(id);
    if (place == entries_.end()) return nullptr;
    entries_.splice(entries_.begin(), entries_, place);
    return *place;
}

std::shared_ptr<const std::string> Store::find_item(std::string_view id) {
    id.remove_prefix(id.find('_') + 1);
    if (id.size() <= id_digits) return nullptr;
    std::size_t index = 0;
    const auto [end, fault] = std::from_chars(id.data() + id_digits, id.data() + id.size(), index);
    const std::shared_ptr<const Stored> stored = find(fmt::format("{}{}", id_prefix, id.substr(0, id_digits)));
    if (fault != std::errc() || end != id.data() + id.size() || !stored) return nullptr;
    if (index >= stored->items.size() || stored->items[index].empty()) return nullptr;
    return {stored, &stored->items[index]};
}

bool Store::erase(std::string_view id) {
    const std::scoped_lock lock(mutex_);
    const auto place = place_of(id);
    if (place == entries_.end()) return false;
    bytes_ -= (*place)->bytes();
    entries_.erase(place);
    return true;
}

}  // namespace surefoot::responses
