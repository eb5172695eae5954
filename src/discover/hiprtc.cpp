#include "discover/hiprtc.hpp"

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/hash.hpp"
#include "discover/driver.hpp"

namespace cudaop::core {
namespace {

/// Its file, then all that were loaded with it, a line each.
std::string ask_for_hiprtc(const std::string& pinned, const Search& search) {
  const detail::Words before = detail::loaded_libraries();
  SoftLibrary::Options options = hiprtc_options();
  options.pinned = detail::pinned_location(pinned, "hiprtc");
  if (options.pinned.empty() && !search.system_root.empty())
    options.pinned = search.system("/opt/rocm/lib").string();
  const SoftLibrary library(options);
  if (!SoftFunction<int()>(library, "CompileProgram"))
    throw Error(Failure::toolchain, library.path() + " has no function hiprtcCompileProgram");
  Strings files = {library.path()};
  for (const auto& file : detail::loaded_libraries()) {
    if (!has(before, file)) files.push_back(file);
  }
  return join(files, "\n");
}

}  // namespace

Hiprtc find_hiprtc(const std::string& pinned, const Search& search) {
  const Outcome outcome =
      run_isolated([&] { return ask_for_hiprtc(pinned, search); }, search.time_limit);
  if (!outcome.ok()) {
    throw Error(
        Failure::toolchain,
        "no usable hiprtc, which compiles for AMD GPUs: " +
            (outcome.end == Outcome::End::exited ? outcome.err.substr(0, outcome.err.find('\n'))
                                                 : "the query " + outcome.ending()),
        "install ROCm (conda install -c conda-forge hip-runtime-amd), and if it is not in "
        "/opt/rocm or the active environment, set ROCM_PATH to its prefix");
  }
  const Strings lines = split(outcome.out, "\n");
  Paths files(lines.begin(), lines.end());
  Hiprtc hiprtc{real_path(files.at(0)), {}, {}};
  const Path folder = hiprtc.library.parent_path();
  // Some releases open these only when they compile.
  for (const char* part : {"libamd_comgr.so.", "libhiprtc-builtins.so."})
    append(files, entries_newest_first(folder, part));
  Strings identity;
  for (const auto& file : files) identity.push_back(size_and_time(file));
  hiprtc.identity = hash_list(identity);
  if (const Path headers = folder.parent_path() / "include"; is_folder(headers / "hip"))
    hiprtc.include_dirs = {headers};
  return hiprtc;
}

}  // namespace cudaop::core
