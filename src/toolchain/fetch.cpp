#include "toolchain/fetch.hpp"

#include <list>

#include "base/cache_folder.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "cache/lock.hpp"
#include "discover/fetched.hpp"
#include "discover/python.hpp"
#include "select/download_table.hpp"
#include "toolchain/python_commands.hpp"

namespace cudaop::core {
namespace {

std::string conda_triple() { return native_cpu() + "-conda-linux-gnu"; }
Path lock_of(const Path& download) { return download.string() + ".lock"; }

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

/// The folder `programs` has them under their plain names, and none of those of their dependencies.
void link_programs(const Download& download, const Path& folder) {
  for (const auto& name : download.programs) {
    const std::string file = is_file(folder / "bin" / name) ? name : conda_triple() + "-" + name;
    replace_link(folder / "programs" / name, "../bin/" + file);
  }
}

Path python_for_downloading(const Path& named, const Context& context) {
  if (!named.empty()) return named;
  try {
    Request request;
    apply_settings(request, {}, context.environment);
    return find_python(request, Search(context)).executable;
  } catch (const Error& error) {
    throw Error(Failure::toolchain, "downloading needs Python, but " + error.cause(),
                "install Python with pip, or name one with CUDAOP_PYTHON");
  }
}

/// A mirror of conda-forge, or else its own name.
std::string conda_channel(const Environment& environment) {
  const auto alias = environment.get("CONDA_CHANNEL_ALIAS");
  return environment.get("CUDAOP_CONDA_MIRROR")
      .value_or(alias ? *alias + "/conda-forge" : "conda-forge");
}

bool fetch_from_conda(std::vector<Download> downloads, const Path& python, const Context& context) {
  const auto is_there = [&](const Download& one) {
    return fetched(one.folder, context).has_value();
  };
  std::erase_if(downloads, is_there);
  if (downloads.empty()) return false;

  // In one order, so that two processes cannot wait for each other.
  std::ranges::sort(downloads, {}, &Download::folder);
  const Path parent = downloads_folder(context);
  std::list<FileLock> locks;
  for (const auto& one : downloads)
    locks.emplace_back(lock_of(parent / one.folder), "downloading " + one.what, context);
  std::erase_if(downloads, is_there);
  if (downloads.empty()) return true;

  Json wanted;
  for (const auto& one : downloads) {
    remove_tree(parent / one.folder);
    Json environments;
    for (const auto& [packages, with_dependencies, subfolder] : one.environments) {
      environments.push_back({{"prefix", parent / one.folder / subfolder},
                              {"packages", packages},
                              {"with_dependencies", with_dependencies}});
    }
    wanted.push_back({{"what", one.what},
                      {"packages", parent / (one.folder + ".partial")},
                      {"environments", environments}});
  }
  run_python_command(python_for_downloading(python, context), "download",
                     {{"wanted", wanted}, {"channel", conda_channel(context.environment)}},
                     context);

  for (const auto& one : downloads) {
    const Path folder = parent / one.folder;
    if (one.folder == compiler_folder) {
      link_against_older_runtime(entries_newest_first(folder / "lib/gcc" / conda_triple()).at(0),
                                 folder / "runtime");
    }
    link_programs(one, folder);
    close_to_others(folder);
    write_file(completion_mark(folder), "");
    remove_tree(parent / (one.folder + ".partial"));
  }
  return true;
}

std::int64_t bytes_below(const Path& path) {
  const FileStatus status = link_status(path.c_str()).value_or(FileStatus{});
  if (!status.folder) return status.size;
  std::int64_t bytes = 0;
  for (const auto& name : list_folder(path)) bytes += bytes_below(path / name);
  return bytes;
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
  Path folder = folder_of_downloads(context);
  make_folders(folder);
  return folder;
}

Path compiler_for_glibc(const std::string& version, const Context& context) {
  if (version != "2.28")
    throw Error(Failure::input, "--glibc cannot be " + quote(version),
                "use 2.28, that of manylinux_2_28");
  return folder_of_downloads(context) / compiler_folder / "bin" / (conda_triple() + "-g++");
}

bool fetch(const Strings& names, const Path& python, const Context& context) {
  Strings unique = names;
  sort_unique(unique);
  std::vector<Download> downloads;
  for (const auto& name : unique) downloads.push_back(download_named(name, native_cpu()));
  return fetch_from_conda(downloads, python, context);
}

std::vector<StoredDownload> list_downloads(const Context& context) {
  const Path parent = folder_of_downloads(context);
  std::vector<StoredDownload> stored;
  for (const auto& name : list_folder(parent)) {
    if (is_folder(parent / name)) stored.push_back({parent / name, bytes_below(parent / name)});
  }
  return stored;
}

Pruned clear_downloads(const Context& context) {
  Pruned pruned;
  for (const auto& [folder, bytes] : list_downloads(context)) {
    const bool is_partial = folder.extension() == ".partial";
    const FileLock lock(lock_of(is_partial ? Path(folder).replace_extension() : folder), context);
    if (lock.state() == FileLock::State::busy) {
      ++pruned.in_use;
      continue;
    }
    remove_tree(completion_mark(folder));
    remove_tree(folder);
    ++pruned.removed;
    pruned.bytes += bytes;
  }
  return pruned;
}

}  // namespace cudaop::core
