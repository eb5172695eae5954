#include "run/trim_file.hpp"

#include <map>

#include "base/files.hpp"
#include "trim/trim.hpp"

namespace cudaop::core {
namespace {

std::string sentence_for(Untrimmed reason) {
  switch (reason) {
    case Untrimmed::no_torch:
      return std::string(includes_no_torch);
    case Untrimmed::explicit_instantiation:
      return "it instantiates a whole class of torch's or of the standard library's";
    case Untrimmed::source_location:
      return "it uses std::source_location";
    case Untrimmed::unreadable:
      break;
  }
  return "its preprocessed text could not be read";
}

}  // namespace

std::string trim_file(const Path& file, const Paths& torchs_include_dirs, Bodies bodies) {
  // In a conda prefix, other libraries share the include folder.
  Paths torchs_folders;
  for (const auto& include : torchs_include_dirs) {
    for (const char* name : {"ATen", "c10", "caffe2", "fmt", "pybind11", "torch"})
      torchs_folders.push_back(real_path(include / name));
  }
  std::map<std::string_view, bool> is_torchs;
  const auto origin_of = [&](std::string_view name) {
    const auto [folder, is_new] = is_torchs.try_emplace(name.substr(0, name.rfind('/') + 1));
    if (is_new && !folder->first.empty())
      folder->second = lies_in_any(real_path(std::string(folder->first)), torchs_folders);
    if (folder->second) return Origin::torch;
    const bool is_standard =
        contains(name, "/include/") &&
        (contains(name, "/c++/") || (contains(name, "/gcc/") && name.ends_with("intrin.h")));
    return is_standard ? Origin::standard : Origin::user;
  };

  const std::string text = read_input(file, SIZE_MAX - 1);
  const auto trimmed = trim_headers(text, origin_of, bodies);
  if (const auto* reason = std::get_if<Untrimmed>(&trimmed)) return sentence_for(*reason);
  write_file(file, std::get<std::string>(trimmed));
  return "";
}

}  // namespace cudaop::core
