#include "package/vendoring.hpp"

#include "base/files.hpp"

namespace cudaop::core {
namespace {

/// A process has one of each, which is the system's.
bool is_never_copied(const std::string& name) {
  return name == "libcuda.so.1" || name == "libnvidia-ml.so.1" || name == "libstdc++.so.6" ||
         name == "libgcc_s.so.1";
}

class Planner {
 public:
  Planner(const Paths& build_folders, const Paths& passing, const Path& own_folder,
          const Surroundings& here)
      : build_folders_(build_folders), passing_(passing), own_folder_(own_folder), here_(here) {}

  /// `place` is where the library lies in the package.
  void plan(const Path& library, const Path& place, bool uses_torch) {
    const DynamicInfo info = ElfFile(library).dynamic_info();
    Strings kept = info.search_path;
    std::erase_if(kept, [&](const std::string& entry) { return lies_in_any(entry, passing_); });
    Paths lasting = search_folders({.search_path = kept}, place);
    append(lasting, here_.system_folders);
    Paths others = here_.wheel_folders;
    append(others, search_folders(info, library));
    append(others, build_folders_);

    Strings entries = kept;
    for (const auto& name : info.needed) {
      if (is_never_copied(name) || (uses_torch && here_.loaded_by_torch.contains(name)) ||
          find_library_in(name, lasting))
        continue;
      if (const auto file = find_library_in(name, others))
        add_once(entries, entry_for(*file, place));
    }
    if (entries != kept) vendoring.run_paths[place.string()] = entries;
  }

  Vendoring vendoring;

 private:
  std::string entry_for(const Path& needed, const Path& from) {
    const Path original = real_path(needed);
    if (!lies_in_any(needed, passing_)) return needed.parent_path().string();
    if (!lies_in_any(original, passing_)) return original.parent_path().string();
    const Path copy = own_folder_ / name_of(needed);
    if (vendoring.copies.emplace(copy.string(), original).second) plan(original, copy, false);
    return "$ORIGIN/" + own_folder_.lexically_relative(from.parent_path()).string();
  }

  const Paths& build_folders_;
  const Paths& passing_;
  const Path& own_folder_;
  const Surroundings& here_;
};

}  // namespace

Vendoring plan_vendoring(const std::vector<Extension>& package, const Paths& build_folders,
                         const Paths& passing, const Path& own_folder, const Surroundings& here) {
  Planner planner(build_folders, passing, own_folder, here);
  for (const auto& extension : package) {
    if (!extension.has_manifest) planner.plan(extension.file, extension.file, extension.uses_torch);
  }
  return planner.vendoring;
}

}  // namespace cudaop::core
