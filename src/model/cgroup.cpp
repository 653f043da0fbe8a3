#include "model/cgroup.h"

#include <algorithm>
#include <fstream>
#include <sstream>

#include "base/text.h"

namespace surefoot {
namespace {

bool lists_controller(const std::string& list, const std::string& controller) {
    return contains("," + list + ",", "," + controller + ",");
}

// Version 2 has one hierarchy, which names no controller.
std::filesystem::path own_cgroup(const std::filesystem::path& root, const std::string& controller) {
    std::ifstream file(root / "proc/self/cgroup");
    for (std::string id, controllers, path;
         std::getline(file, id, ':') && std::getline(file, controllers, ':') && std::getline(file, path);) {
        if (lists_controller(controllers, controller)) return path;
    }
    return "/";
}

}  // namespace

std::vector<std::filesystem::path> cgroup_folders(const std::string& controller, const std::filesystem::path& root) {
    std::vector<std::filesystem::path> folders;
    std::ifstream mounts(root / "proc/self/mountinfo");
    for (std::string line; std::getline(mounts, line);) {
        // ID PARENT DEVICE MOUNTED_CGROUP MOUNT_POINT ... - TYPE SOURCE OPTIONS
        std::string other;
        std::string mounted;
        std::string mount_point;
        std::string type;
        std::string options;
        std::istringstream(line) >> other >> other >> other >> mounted >> mount_point;
        std::istringstream(line.substr(std::min(line.find(" - "), line.size()))) >> other >> type >> other >> options;
        if (type != "cgroup2" && (type != "cgroup" || !lists_controller(options, controller))) continue;

        folders.push_back(root / std::filesystem::path(mount_point).relative_path());
        const std::filesystem::path own = own_cgroup(root, type == "cgroup2" ? "" : controller);
        for (const std::filesystem::path& name : own.lexically_relative(mounted)) {
            if (name == "..") break;
            folders.push_back(folders.back() / name);
        }
    }
    return folders;
}

}  // namespace surefoot
