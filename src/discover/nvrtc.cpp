#include "discover/nvrtc.hpp"

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/hash.hpp"
#include "discover/driver.hpp"
#include "discover/facts.hpp"
#include "discover/python.hpp"
#include "discover/toolkit.hpp"
#include "discover/toolkit_places.hpp"
#include "model/machine_json.hpp"

namespace cudaop::core {
namespace {

Nvcc ask_nvrtc(const Path& file) {
  const SoftLibrary library(
      {.name = "nvrtc", .files = {name_of(file)}, .prefix = "nvrtc", .pinned = file.string()});
  Nvcc nvrtc;
  nvrtc.path = file;
  int count = 0;
  status_of(library, "Version", &nvrtc.version.major, &nvrtc.version.minor);
  if (status_of(library, "GetNumSupportedArchs", &count) != 0 || count < 1)
    throw Error(Failure::toolchain, "it lists no architectures");
  std::vector<int> numbers(static_cast<std::size_t>(count));
  status_of(library, "GetSupportedArchs", numbers.data());
  for (const int number : numbers) {
    // The list leaves out the suffixes.
    nvrtc.architectures.push_back({number});
    if (number >= 90 && nvrtc.version.major >= 12) nvrtc.architectures.push_back({number, 'a'});
    if (number >= 100 && nvrtc.version >= Version{12, 9, 0})
      nvrtc.architectures.push_back({number, 'f'});
  }
  sort_unique(nvrtc.architectures);
  return nvrtc;
}

class NvrtcFinder {
 public:
  NvrtcFinder(const Search& search, const NvrtcSuffices& suffices, bool with_headers)
      : search_(search), suffices_(suffices), with_headers_(with_headers) {}

  bool try_file(const Path& given) {
    const Path file = real_path(given);
    if (has(seen_, file)) return false;
    seen_.push_back(file);
    const Fact fact(search_, {"nvrtc", file.string()});
    auto nvrtc = fact.recall<Nvcc>();
    if (!nvrtc) {
      const Outcome outcome =
          run_isolated([&] { return to_text(ask_nvrtc(file)); }, search_.time_limit);
      if (!outcome.ok()) {
        candidates.push_back(
            {{"", file.string()}, Standing::found, {}, "the query " + describe_failure(outcome)});
        return false;
      }
      nvrtc = Json::parse(outcome.out).get<Nvcc>();
      fact.remember(*nvrtc, {file});
    }
    Toolkit found = with_headers_ ? toolkit_files(root_of_library(file)) : Toolkit();
    found.nvcc = nvrtc;
    found.nvcc->name = "NVRTC";
    found.version = nvrtc->version;
    found.identity = hash_list({to_string(found.version), size_and_time(file)});
    candidates.push_back({{"", file.string()}, Standing::found, found, {}});
    return suffices_(candidates.back());
  }

  bool try_folder(const Path& folder) {
    const Paths files = entries_newest_first(folder, "libnvrtc.so");
    return std::ranges::any_of(files, [&](const Path& file) { return try_file(file); });
  }

  std::vector<Candidate<Toolkit>> candidates;

 private:
  const Search& search_;
  const NvrtcSuffices& suffices_;
  bool with_headers_;
  Paths seen_;
};

bool try_wheels(NvrtcFinder& finder, const Request& request, Machine& machine,
                const Search& search) {
  Paths folders = request.python_path;
  try {
    if (folders.empty()) folders = machine.python.emplace(find_python(request, search)).search_path;
  } catch (const Error&) {
    return false;  // No Python, no wheels.
  }
  for (const auto& packages : folders) {
    for (const auto& wheel : entries_newest_first(packages / "nvidia", "cu")) {
      if (finder.try_folder(wheel / "lib")) return true;
    }
  }
  return false;
}

bool search_for_nvrtc(NvrtcFinder& finder, const Request& request, Machine& machine,
                      const Search& search) {
  if (const Path pinned = detail::pinned_location(request.pinned, "nvrtc"); !pinned.empty()) {
    return is_folder(pinned) ? finder.try_folder(pinned) : finder.try_file(pinned);
  }
  const bool ordered = request.orders_toolkit();
  for (const auto& library : ordered ? Paths() : request.loaded) {
    if (starts_with(name_of(library), "libnvrtc.") && finder.try_file(library)) return true;
  }
  if (!ordered && try_wheels(finder, request, machine, search)) return true;
  find_toolkits(machine, request, search);
  for (const auto& candidate : machine.toolkits) {
    const auto library = candidate.thing.libraries.find("nvrtc");
    if (library != candidate.thing.libraries.end() && finder.try_file(library->second)) return true;
    finder.candidates.push_back(
        {candidate.origin,
         candidate.standing,
         {},
         candidate.failure.empty() ? "has no usable NVRTC" : candidate.failure});
  }
  const Paths folders = ordered ? Paths() : search.loader_path();
  return std::ranges::any_of(folders,
                             [&](const Path& folder) { return finder.try_folder(folder); });
}

}  // namespace

std::vector<Candidate<Toolkit>> find_nvrtcs(const Request& request, Machine& machine,
                                            const Search& search, const NvrtcSuffices& suffices,
                                            bool with_headers) {
  NvrtcFinder finder(search, suffices, with_headers);
  search_for_nvrtc(finder, request, machine, search);
  return std::move(finder.candidates);
}

}  // namespace cudaop::core
