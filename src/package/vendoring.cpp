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
  Planner(const VendoringOrder& order, const Surroundings& here) : order_(order), here_(here) {}

  /// `place` is where the library lies in the package.
  void plan(const Path& library, const Path& place, bool uses_torch) {
    const DynamicInfo info = ElfFile(library).dynamic_info();
    Strings kept = info.search_path;
    std::erase_if(kept, [&](const std::string& entry) {
      return order_.for_other_machines ? !starts_with(entry, "$")
                                       : lies_in_any(entry, order_.passing);
    });
    const Paths lasting = search_folders({.search_path = kept}, place);
    Paths others = here_.wheel_folders;
    append(others, search_folders(info, library));
    append(others, order_.build_folders);
    append(others, here_.system_folders);

    Strings entries = kept;
    for (const auto& name : info.needed) {
      if (is_never_copied(name) || (uses_torch && here_.loaded_by_torch.contains(name)) ||
          find_library_in(name, lasting))
        continue;
      const bool may_be_systems = !order_.for_other_machines || !is_cudas_library(name);
      if (may_be_systems && find_library_in(name, here_.system_folders))
        add_once(vendoring.from_system, name);
      else if (const auto file = find_library_in(name, others))
        add_once(entries, entry_for(*file, place));
    }
    if (entries != kept || (order_.for_other_machines && entries != info.search_path))
      vendoring.run_paths[place.string()] = entries;
  }

  Vendoring vendoring;

 private:
  std::string entry_for(const Path& needed, const Path& from) {
    const auto from_origin = [&](const Path& folder) {
      return "$ORIGIN/" + folder.lexically_relative(from.parent_path()).string();
    };
    const Path original = real_path(needed);
    if (order_.for_other_machines) {
      // Another package's library is not copied, since a process must hold it only once.
      const std::string folder = needed.parent_path().string();
      const auto in_package = line_after(folder, "-packages/");
      if (in_package && !is_cudas_library(name_of(needed)))
        return from_origin(order_.own_folder.parent_path() / std::string(*in_package));
    } else if (!lies_in_any(needed, order_.passing)) {
      return needed.parent_path().string();
    } else if (!lies_in_any(original, order_.passing)) {
      return original.parent_path().string();
    }
    const Path copy = order_.own_folder / name_of(needed);
    if (vendoring.copies.emplace(copy.string(), original).second) plan(original, copy, false);
    return from_origin(order_.own_folder);
  }

  const VendoringOrder& order_;
  const Surroundings& here_;
};

}  // namespace

Vendoring plan_vendoring(const std::vector<Extension>& package, const VendoringOrder& order,
                         const Surroundings& here) {
  Planner planner(order, here);
  for (const auto& extension : package) {
    if (!extension.has_manifest) planner.plan(extension.file, extension.file, extension.uses_torch);
  }
  return planner.vendoring;
}

}  // namespace cudaop::core
