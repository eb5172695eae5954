#include "discover/discover.hpp"

#include <gnu/libc-version.h>

#include "base/error.hpp"
#include "base/files.hpp"
#include "discover/driver.hpp"
#include "discover/frameworks.hpp"
#include "discover/host_compilers.hpp"
#include "discover/python.hpp"
#include "discover/toolkit.hpp"
#include "discover/toolkit_places.hpp"

namespace cudaop::core {
namespace {

std::string cpu_named(const Setting& target) {
  const std::string name = lower_case(target.value.substr(0, target.value.find('-')));
  if (has(Strings{"aarch64", "arm64", "sbsa", "jetson"}, name)) return "aarch64";
  if (has(Strings{"x86_64", "amd64", "x64"}, name)) return "x86_64";
  if (has(Strings{"ppc64le", "powerpc64le"}, name)) return "ppc64le";
  throw Error(Failure::input, target.said() + " is no processor that CUDA runs on",
              "use x86_64, aarch64, sbsa, jetson or ppc64le");
}

void find_target(Machine& machine, const Request& request) {
  machine.cpu = native_cpu();
  if (request.target) {
    machine.cpu = cpu_named(*request.target);
  } else if (!request.run_here && !machine.compilers.empty()) {
    const auto& first = machine.compilers.front();
    if (first.failure.empty() && !contains(first.thing.cpu, " ")) machine.cpu = first.thing.cpu;
  }
  machine.cross = machine.cpu != native_cpu();
}

void find_python_side(Machine& machine, const Request& request, const Search& search) {
  try {
    machine.python = find_python(request, search);
    if (request.framework != FrameworkKind::none) {
      machine.framework = find_framework(request.framework, *machine.python, search);
    }
  } catch (const Error& error) {
    machine.python_failure = error.what();
  }
}

void find_loaded_cudarts(Machine& machine, const Request& request) {
  for (const auto& library : request.loaded) {
    if (starts_with(name_of(library), "libcudart"))
      machine.loaded_cudarts.push_back(examine_cudart(library));
  }
}

Version own_glibc() { return version_in(::gnu_get_libc_version()); }

}  // namespace

Machine discover_for_loading(const Request& request, const Search& search) {
  Machine machine;
  machine.cpu = native_cpu();
  machine.glibc = own_glibc();
  if (request.framework != FrameworkKind::none || request.python_module)
    find_python_side(machine, request, search);
  find_loaded_cudarts(machine, request);
  machine.driver = find_driver(search, request.pinned);
  return machine;
}

Machine discover(const Request& request, const Search& search, Scope scope) {
  const bool everything = scope == Scope::everything;
  const bool with_cuda = everything || (request.need != CudaNeed::none && !request.cuda_off);
  Machine machine;
  machine.glibc = own_glibc();
  const Path headers = own_prefix() / "include";
  if (is_file(headers / "cudaop/detail/compiling/unit.h")) machine.own_headers = headers;
  machine.compilers = named_compilers(request, search);
  find_target(machine, request);
  if (everything || request.framework != FrameworkKind::none || request.python_module ||
      (with_cuda && !request.orders_toolkit())) {
    find_python_side(machine, request, search);
  }
  machine.driver.state = DriverState::not_asked;
  if (with_cuda) {
    find_loaded_cudarts(machine, request);
    if (!machine.cross) machine.driver = find_driver(search, request.pinned);
    find_toolkits(machine, request, search, scope);
  }
  if (everything) add_installed_compilers(machine, search);
  return machine;
}

}  // namespace cudaop::core
