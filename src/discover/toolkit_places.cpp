#include "discover/toolkit_places.hpp"

#include "base/error.hpp"
#include "base/files.hpp"
#include "discover/fetched.hpp"
#include "discover/nvcc.hpp"
#include "discover/toolkit.hpp"

namespace cudaop::core {
namespace {

CrossTargets cross_targets(const Machine& machine, const Request& request) {
  if (!machine.cross) return {};
  if (machine.cpu != "aarch64") return {machine.cpu + "-linux"};
  const std::string target = request.target ? lower_case(request.target->value) : "";
  if (target == "sbsa") return {"sbsa-linux"};
  if (target == "jetson") return {"aarch64-linux"};
  return {"sbsa-linux", "aarch64-linux"};
}

class ToolkitFinder {
 public:
  ToolkitFinder(Machine& machine, const Request& request, const Search& search)
      : machine_(machine), search_(search), cross_(cross_targets(machine, request)) {}

  void add_folder_setting(const Setting& setting, Standing standing) {
    Paths prefixes = {path_from_setting(setting.value, search_.environment)};
    if (!file_status(prefixes[0].c_str()) && !split(setting.value, ":;").empty()) {
      prefixes.clear();
      for (const auto& entry : split(setting.value, ":;")) {
        prefixes.push_back(path_from_setting(entry, search_.environment));
      }
    }
    add(setting, standing, [&] { return toolkit_in(prefixes, cross_, search_); });
    if (prefixes.size() > 1 && standing == Standing::order) components_ = prefixes;
  }

  void add_nvcc_order(const Setting& setting) {
    add(setting, Standing::order, [&] {
      const ProgramSetting nvcc = parse_program_setting(setting.value, search_);
      if (is_folder(nvcc.program)) return toolkit_in({nvcc.program}, cross_, search_);
      if (!nvcc.found) throw Error(Failure::toolchain, "does not exist or is not executable");
      Toolkit toolkit = toolkit_of_nvcc(nvcc.program, components_, cross_, search_);
      const auto would_be_lost = [](const std::string& word) {
        // CudaOp chooses a host compiler that needs no such leave.
        return !ends_with(word, "-allow-unsupported-compiler");
      };
      if (std::ranges::any_of(nvcc.options, would_be_lost) || adds_options(nvcc.program, search_)) {
        throw Error(Failure::toolchain, "adds options to nvcc's commands; name " +
                                            toolkit.nvcc->path.string() +
                                            " alone, and put them into NVCC_PREPEND_FLAGS");
      }
      return toolkit;
    });
  }

  void add_cudart(const std::string& origin, const Path& library) {
    add_place(origin, root_of_library(library));
  }

  /// A place that need not hold a toolkit, and is worth a mention only if it does.
  void add_place(const std::string& origin, const Path& folder) {
    if (!is_folder(folder) || has(visited_, real_path(folder))) return;
    visited_.push_back(real_path(folder));
    add({origin, folder.string()}, Standing::found,
        [&] { return toolkit_in({folder}, cross_, search_); });
    if (!machine_.toolkits.empty() && machine_.toolkits.back().origin.value == folder.string() &&
        !machine_.toolkits.back().failure.empty() && !is_file(folder / "bin/nvcc")) {
      machine_.toolkits.pop_back();
    }
  }

  void add_program(const Path& program) {
    if (!is_program(program) || has(visited_, real_path(program))) return;
    visited_.push_back(real_path(program));
    add({"PATH", program.string()}, Standing::found,
        [&] { return toolkit_of_nvcc(program, {}, cross_, search_); });
    Candidate<Toolkit>& last = machine_.toolkits.back();
    if (last.origin.value == program.string() && last.failure.empty())
      last.behind_adding_script = adds_options(program, search_);
  }

 private:
  /// They come last, and leave the toolkit's identity alone, so what is cached stays valid.
  void add_fetched_components(Toolkit& toolkit) const {
    for (const auto& folder :
         all_fetched("", component_download("", toolkit.version), search_.context)) {
      Toolkit component = toolkit_files(real_path(folder));
      append(toolkit.include_dirs, component.include_dirs);
      toolkit.libraries.merge(component.libraries);
    }
  }

  template <typename Examine>
  void add(const Setting& origin, Standing standing, const Examine& examine) {
    Candidate<Toolkit> candidate{origin, standing, {}, {}};
    try {
      candidate.thing = examine();
      if (candidate.thing.nvcc && cross_.empty()) add_fetched_components(candidate.thing);
    } catch (const Error& error) {
      candidate.failure = error.what();
    }
    if (candidate.failure.empty() && standing == Standing::found) {
      for (const auto& earlier : machine_.toolkits) {
        if (earlier.thing.identity == candidate.thing.identity) return;
      }
    }
    if (candidate.thing.nvcc) append(visited_, {candidate.thing.root, candidate.thing.nvcc->path});
    machine_.toolkits.push_back(std::move(candidate));
  }

  Machine& machine_;
  const Search& search_;
  CrossTargets cross_;
  Paths components_;
  Paths visited_;
};

Paths usual_places(const Search& search) {
  Paths places = entries_newest_first(search.system("/usr/local"), "cuda");
  append(places, entries_newest_first(search.system("/opt"), "cuda"));
  for (const auto& platform :
       entries_newest_first(search.system("/opt/nvidia/hpc_sdk"), "Linux_")) {
    for (const auto& release : entries_newest_first(platform)) {
      for (const auto& version : entries_newest_first(release / "cuda")) {
        if (is_digit(name_of(version)[0])) places.push_back(version);
      }
    }
  }
  append(places, {search.system("/usr/lib/nvidia-cuda-toolkit"), search.system("/usr/lib/cuda")});
  if (is_program(search.system("/usr/bin/nvcc"))) places.push_back(search.system("/usr"));
  return places;
}

}  // namespace

void find_toolkits(Machine& machine, const Request& request, const Search& search, Scope scope) {
  ToolkitFinder finder(machine, request, search);
  for (const auto& order : request.root_orders) finder.add_folder_setting(order, Standing::order);
  for (const auto& order : request.nvcc_orders) finder.add_nvcc_order(order);
  if (!machine.toolkits.empty() && scope == Scope::request) return;

  for (const auto& cudart : machine.loaded_cudarts)
    finder.add_cudart("the loaded libcudart", cudart.path);
  if (machine.framework && machine.framework->cudart) {
    finder.add_cudart(to_string(machine.framework->kind) + "'s runtime",
                      machine.framework->cudart->path);
  }
  for (const auto& hint : request.root_hints) finder.add_folder_setting(hint, Standing::hint);
  if (const auto conda = search.environment.get("CONDA_PREFIX"))
    finder.add_place("CONDA_PREFIX", *conda);
  Paths python_folders = machine.python ? machine.python->search_path : Paths();
  // pip's isolated builds install CudaOp and NVIDIA's wheels where no interpreter of their own
  // looks.
  if (name_of(own_prefix()) == "cudaop") python_folders.push_back(own_prefix().parent_path());
  // They also hide the packages of the environment that they were started from.
  if (machine.python && machine.python->is_isolated_build()) {
    Paths prefixes = search.environment.paths("VIRTUAL_ENV");
    prefixes.push_back(machine.python->executable.parent_path().parent_path());
    for (const auto& prefix : prefixes) {
      for (const auto& folder : entries_newest_first(prefix / "lib", "python3"))
        python_folders.push_back(folder / "site-packages");
    }
  }
  for (const auto& packages : python_folders) {
    for (const auto& folder : entries_newest_first(packages / "nvidia", "cu")) {
      const std::string name = name_of(folder);
      if (is_digit(name.back()) || name == "cuda_runtime" ||
          (name == "cuda_nvcc" && !is_folder(packages / "nvidia/cuda_runtime"))) {
        finder.add_place("NVIDIA's wheels", folder);
      }
    }
  }
  for (const auto& folder : search.environment.paths("PATH")) finder.add_program(folder / "nvcc");
  for (const auto& folder : search.loader_path()) {
    // Listing the system's library folders would take longer than all the rest.
    for (const char* name :
         {"libcudart.so", "libcudart.so.13", "libcudart.so.12", "libcudart.so.11.0"}) {
      if (is_file(folder / name)) finder.add_cudart("the loader's path", folder / name);
    }
  }
  const auto first_usual = static_cast<std::ptrdiff_t>(machine.toolkits.size());
  for (const auto& place : usual_places(search)) finder.add_place("the usual places", place);
  std::stable_sort(machine.toolkits.begin() + first_usual, machine.toolkits.end(),
                   [](const auto& a, const auto& b) { return b.thing.version < a.thing.version; });
  for (const auto& place : all_fetched(toolkit_prefix, "", search.context))
    finder.add_place("cudaop fetch", place);

  machine.places_searched = {
      "CUDA_HOME",
      "CUDA_PATH",
      "CUDA_ROOT",
      "CONDA_PREFIX",
      "NVIDIA's wheels" +
          (machine.python ? " for " + machine.python->executable.string() : " (no Python)"),
      "PATH",
      "the loader's path",
      search.system("/usr/local/cuda*").string(),
      search.system("/opt/cuda*").string(),
      search.system("/opt/nvidia/hpc_sdk").string(),
      search.system("/usr").string()};
}

}  // namespace cudaop::core
