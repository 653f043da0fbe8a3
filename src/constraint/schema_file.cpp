#include "constraint/schema_file.h"

#include "base/json.h"
#include "base/text_file.h"

namespace surefoot {

Json read_schema_file(const std::string& path) { return parse_json(read_text_file(path), path); }

}  // namespace surefoot
