#include "check/load_check.hpp"

#include "base/error.hpp"
#include "inspect/system_needs.hpp"
#include "plan/usage.hpp"

namespace cudaop::core {
namespace {

void check_glibc(const ElfFile& library, const Version& glibc) {
  const Version needed = system_needs(library).glibc;
  if (!glibc.known() || !(glibc < needed.release())) return;
  throw Error(Failure::incompatible,
              name_of(library.path()) + " needs glibc " + major_minor(needed) +
                  ", but this system has " + major_minor(glibc),
              "build it with --glibc 2.28");
}

void check_libstdcxx(const ElfFile& library, const Path& libstdcxx) {
  const ElfFile provider(libstdcxx);
  for (const std::string prefix : {"GLIBCXX_", "CXXABI_"}) {
    const Version needed = newest_version(library, prefix);
    const Version provided = newest_version(provider, prefix);
    if (!(provided < needed)) continue;
    throw Error(Failure::incompatible,
                name_of(library.path()) + " needs " + prefix + to_string(needed) +
                    ", but this process has loaded " + libstdcxx.string() + ", which ends at " +
                    prefix + to_string(provided),
                "update that library (conda install -c conda-forge libstdcxx), or name an older "
                "g++ with CUDAOP_HOST_COMPILER");
  }
}

void check_ffi_version(const ElfFile& library, const Framework& jax) {
  if (library.dynamic_strings(ffi_version_symbol).empty()) return;
  const Version built_with = newest_version(library, ffi_version_symbol);
  // XLA checks versions since 0.1, which is the oldest that it accepts. A new major starts afresh.
  const Version oldest =
      std::max(std::min(jax.ffi, Version{0, 1, 0}), Version{jax.ffi.major, 0, 0});
  const bool too_new = jax.ffi < built_with;
  if (!too_new && !(built_with < oldest)) return;
  throw Error(
      Failure::incompatible,
      name_of(library.path()) + " was built with XLA's FFI " + major_minor(built_with) +
          ", but jaxlib " + to_string(jax.version) +
          (too_new ? " has FFI " + major_minor(jax.ffi)
                   : " accepts none before " + major_minor(oldest)),
      std::string(too_new ? "upgrade JAX, or " : "") + "build the op again with this jaxlib");
}

Strings check_gpus(const ElfFile& library, const Driver& driver) {
  if (driver.gpus.empty()) return {};
  const FatbinGroups groups = read_fatbins(library);
  Strings troubles;
  bool usable = false;
  for (const auto& gpu : driver.gpus) {
    const Coverage coverage = coverage_of(groups, gpu.capability, driver.version);
    usable = usable || coverage.kind != Coverage::Kind::none;
    if (coverage.runs()) continue;
    add_once(troubles, name_of(library.path()) + " does not run on the GPU " + gpu.name + " (" +
                           dotted(gpu.capability) + ") " + coverage.reason);
  }
  if (usable) return troubles;
  throw Error(Failure::incompatible, join(troubles, "\n"),
              "build it with " + dotted(driver.gpus[0].capability) + " among its architectures");
}

}  // namespace

Strings check_before_loading(const ElfFile& library, const Machine& machine, const Paths& loaded) {
  check_glibc(library, machine.glibc);
  for (const auto& libstdcxx : loaded) {
    if (starts_with(name_of(libstdcxx), "libstdc++.so")) check_libstdcxx(library, libstdcxx);
  }
  if (machine.framework && machine.framework->kind == FrameworkKind::jax)
    check_ffi_version(library, *machine.framework);
  return check_gpus(library, machine.driver);
}

}  // namespace cudaop::core
