# A script that writes OUTPUT, which defines page_files() of apps/server/page.h as the FILES.

set(entries "")
foreach(file IN LISTS FILES)
    file(READ ${file} hex HEX)
    string(REGEX REPLACE ".." "\\\\x\\0" bytes "${hex}")
    cmake_path(GET file FILENAME name)
    string(APPEND entries "        {\"${name}\", \"${bytes}\"sv},\n")
endforeach()
list(LENGTH FILES count)
file(WRITE ${OUTPUT} "#include <array>\n\n#include \"server/page.h\"\n\n"
    "std::span<const surefoot::server::PageFile> surefoot::server::page_files() {\n"
    "    using namespace std::string_view_literals;\n"
    "    static constexpr std::array<PageFile, ${count}> files{{\n${entries}    }};\n    return files;\n}\n")
