#include "constraint/schema/shape.h"

#include <algorithm>
#include <cmath>

#include "base/json.h"

namespace surefoot::schema {

Types type_of(const Json& value) {
    if (is_long_number(value)) return Decimal::of(value).places() == 0 ? type::integer : type::fraction;
    if (value.is_number()) {
        const auto number = value.get<double>();
        return std::trunc(number) == number ? type::integer : type::fraction;
    }
    if (value.is_structured()) return value.is_array() ? type::array : type::object;
    if (value.is_string()) return type::string;
    return value.is_null() ? type::null : type::boolean;
}

std::string identity_of(const Json& value) {
    if (value.is_number_float() || is_long_number(value)) {
        const Decimal number = Decimal::of(value);
        if (number.places() == 0) return number.plain();
        return (number.negative ? "-" : "") + number.digits + "e" + std::to_string(number.exponent);
    }
    if (!value.is_structured()) return dump_compact(value);
    std::vector<std::string> parts;
    for (const auto& entry : value.items()) parts.push_back(dump_compact(entry.key()) + identity_of(entry.value()));
    std::ranges::sort(parts);
    std::string identity = value.is_array() ? "[" : "{";
    for (const std::string& part : parts) identity += part + ",";
    return identity + "]";
}

Term Term::always() {
    static const Json anything = true;
    return {&anything};
}

std::vector<const Json*> schemas_of(const Terms& terms) {
    std::vector<const Json*> schemas;
    for (const Term& term : terms) {
        if (!term.negated && !term.is_condition()) schemas.push_back(term.schema);
    }
    return schemas;
}

bool NumberShape::holds(const Decimal& value) const {
    return (!low || (low->open ? value > low->value : value >= low->value)) &&
           (!high || (high->open ? value < high->value : value <= high->value));
}

Terms& ArrayShape::item(std::size_t index) {
    if (prefix.size() <= index) prefix.resize(index + 1, rest);
    return prefix[index];
}

void ArrayShape::constrain_from(std::size_t index, const Term& term) {
    if (index > 0) item(index - 1);
    for (std::size_t i = index; i < prefix.size(); ++i) prefix[i].push_back(term);
    rest.push_back(term);
}

}  // namespace surefoot::schema
