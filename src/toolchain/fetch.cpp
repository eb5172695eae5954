#include "toolchain/fetch.hpp"

#include "base/cache_folder.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "cache/lock.hpp"
#include "discover/search.hpp"
#include "select/remedies.hpp"

namespace cudaop::core {
namespace {

void install_with(const Strings& command, const std::string& what, const Context& context) {
  context.log.detail(shell_line(command));
  const Outcome outcome = run(context.process(command));
  if (outcome.ok()) return;
  throw Error(Failure::toolchain,
              "cannot download " + what + ": " + name_of(command[0]) + " " + outcome.ending() +
                  "\n" + std::string(trim(outcome.out + outcome.err)),
              "check the version and the network, and run the command again");
}

void install_from_conda(const Path& prefix, const Strings& packages, const std::string& what,
                        const Context& context) {
  for (const char* name : {"micromamba", "mamba", "conda"}) {
    const auto program = find_program(name, context.environment.paths("PATH"));
    if (!program) continue;
    Strings command = {program->string(),     "create", "-q",         "-y", "-p", prefix.string(),
                       "--override-channels", "-c",     "conda-forge"};
    append(command, packages);
    return install_with(command, what, context);
  }
  throw Error(Failure::toolchain,
              what + " comes from conda-forge, but there is no program to fetch it",
              "put micromamba, mamba or conda on PATH");
}

/// These environments cannot be moved once they are made, so a mark says that one is whole.
Path made_once(const std::string& name, const std::string& what, const Context& context,
               const std::function<void(const Path&)>& make) {
  Path folder = downloads_folder(context) / name;
  const Path mark = folder / ".complete";
  if (is_file(mark)) return folder;
  const FileLock lock(folder.string() + ".lock", "downloading " + what, context);
  if (is_file(mark)) return folder;
  context.log.note("downloading " + what + " into " + folder.string());
  remove_tree(folder);
  make(folder);
  close_to_others(folder);
  write_file(mark, "");
  return folder;
}

/// Makes g++ link against the libraries in `old`, and take from its own static libstdc++ only what
/// those lack. A process then still has one libstdc++, which torch and its ops must share.
void link_against_older_runtime(const Path& own, const Path& old) {
  const auto quoted = [](const Path& file) { return "\"" + file.string() + "\""; };
  replace_file(own / "libstdc++.so", "INPUT(" + quoted(old / "lib/libstdc++.so.6") + " " +
                                         quoted(own / "libstdc++.a") + ")\n");
  replace_file(own / "libgcc_s.so", "GROUP(" + quoted(old / "lib/libgcc_s.so.1") + " -lgcc)\n");
  // conda-forge adds a run path into the environment.
  std::string specs = read_input(own / "specs", 1 << 20);
  const auto start = specs.find("%{!static:-rpath ");
  if (start != std::string::npos) specs.erase(start, specs.find('}', start) + 1 - start);
  replace_file(own / "specs", specs + "\n*link:\n+ --exclude-libs=libstdc++.a\n\n");
}

}  // namespace

Path downloads_folder(const Context& context) {
  auto trouble = prepare_cache_folder(context.cache_folder, context.environment);
  if (!trouble) trouble = why_untrusted(context.cache_folder, context.environment);
  if (trouble) {
    throw Error(Failure::cache,
                "cannot keep toolchains in " + context.cache_folder.string() + ": " + *trouble,
                "set CUDAOP_CACHE_DIR to a folder of your own");
  }
  Path folder = context.cache_folder / "downloads";
  make_folders(folder);
  return folder;
}

Path compiler_for_glibc(const std::string& version, const Context& context) {
  if (version != "2.28")
    throw Error(Failure::input, "--glibc cannot be " + quote(version),
                "use 2.28, that of manylinux_2_28");
  return context.cache_folder / "downloads/glibc-2.28/bin" /
         (native_cpu() + "-conda-linux-gnu-g++");
}

void fetch_compiler_for_glibc(const Context& context) {
  // g++ 12 suits every CUDA from 12.0, and manylinux_2_28 allows the libstdc++ of gcc 7.
  const std::string what = "g++ 12 with the glibc 2.28 sysroot";
  const std::string triple = native_cpu() + "-conda-linux-gnu";
  made_once("glibc-2.28", what, context, [&](const Path& folder) {
    const std::string platform = native_cpu() == "x86_64" ? "linux-64" : "linux-" + native_cpu();
    install_from_conda(folder, {"gxx_impl_" + platform + "=12", "sysroot_" + platform + "=2.28"},
                       what, context);
    install_from_conda(folder / "runtime", {"--no-deps", "libstdcxx-ng=7.3", "libgcc-ng=7.3"}, what,
                       context);
    link_against_older_runtime(entries_newest_first(folder / "lib/gcc" / triple).at(0),
                               folder / "runtime");
  });
}

Path fetch_toolkit(const Version& version, bool with_libraries, const Path& python,
                   const Context& context) {
  const std::string name = major_minor(version);
  const std::string what = "CUDA " + name;
  if (version.major < 12) {
    throw Error(Failure::input, "neither wheels nor conda-forge hold the compiler of " + what,
                "use CUDA 12.0 or later");
  }
  if (version.major >= 13 && !with_libraries) {
    const Path root = made_once("wheels-" + name, what, context, [&](const Path& folder) {
      Strings command = {python.string(), "-m",           "pip", "install", "-q",
                         "--target",      folder.string()};
      append(command, compiler_wheels(version));
      install_with(command, what, context);
    });
    return root / "nvidia" / ("cu" + std::to_string(version.major));
  }
  return made_once((with_libraries ? "conda-libraries-" : "conda-") + name, what, context,
                   [&](const Path& folder) {
                     install_from_conda(folder,
                                        {"cuda-version=" + name, "cuda-nvcc", "cuda-cccl",
                                         with_libraries ? "cuda-libraries-dev" : "cuda-cudart-dev"},
                                        what, context);
                   });
}

}  // namespace cudaop::core
