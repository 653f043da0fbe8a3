// Values for llama.cpp's Jinja that are written as Python writes them. Its own round a float to six digits.
#pragma once

#include <jinja/value.h>

#include "base/json_fwd.h"

namespace surefoot {

jinja::value jinja_value(const Json& json);

// What {{ value }} prints, and what the filter `string` gives.
jinja::value printed(const jinja::value& value);

// A stand-in for the value, whose one filter is `tojson` as Hugging Face's transformers defines it.
jinja::value for_tojson(const jinja::value& value);

}  // namespace surefoot
