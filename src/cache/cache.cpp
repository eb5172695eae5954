#include "cache/cache.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <csignal>
#include <cstring>
#include <ctime>

#include "base/cache_folder.hpp"
#include "base/error.hpp"
#include "base/hash.hpp"
#include "cache/input_record.hpp"

namespace cudaop::core {
namespace {

constexpr std::string_view record_header = "cudaop entry 1\n";
constexpr std::size_t hash_line = 33;

std::string host_tag() { return hash_text(host_name()).substr(0, 8); }

/// Later names sort higher.
std::string new_entry_name() {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  return std::to_string(std::chrono::duration_cast<std::chrono::milliseconds>(now).count()) + "-" +
         random_name();
}

bool is_whole(const Entry& entry) {
  return hash_file(entry.output) == entry.output_hash &&
         std::ranges::all_of(entry.companions, [&](const auto& companion) {
           return hash_file(entry.folder / companion.first) == companion.second;
         });
}

bool is_trusted(const Entry& entry, const Environment& environment) {
  const Path key = entry.folder.parent_path();
  const Paths parts = {entry.output, entry.folder / "record", entry.folder, key, key.parent_path()};
  return environment.flag("CUDAOP_CACHE_SHARED") || std::ranges::none_of(parts, is_open_to_others);
}

}  // namespace

std::optional<Entry> read_entry(const Path& folder) {
  // The header, the hash of the rest, the output's name and hash, the label, any
  // companions, style and time, then the inputs.
  auto text = read_file(folder / "record");
  if (!text || !starts_with(*text, record_header) ||
      text->size() < record_header.size() + hash_line)
    return std::nullopt;
  std::string_view body = std::string_view(*text).substr(record_header.size() + hash_line);
  if (text->compare(record_header.size(), hash_line - 1, hash_text(body)) != 0) return std::nullopt;
  const auto next_line = [&] {
    std::string line(body.substr(0, body.find('\n')));
    body.remove_prefix(std::min(line.size() + 1, body.size()));
    return line;
  };
  Entry entry;
  entry.folder = folder;
  entry.output = folder / next_line();
  entry.output_hash = next_line();
  entry.label = next_line();
  while (starts_with(body, "with\t") || starts_with(body, "style\t") ||
         starts_with(body, "took\t")) {
    const Strings fields = split(next_line(), "\t");
    if (fields.size() == 2 && fields[0] == "style") entry.style = fields[1];
    if (fields.size() == 2 && fields[0] == "took")
      entry.milliseconds = parse_integer(fields[1]).value_or(0);
    if (fields.size() == 3) entry.companions[fields[2]] = fields[1];
  }
  entry.inputs = std::move(text->erase(0, text->size() - body.size()));
  return entry;
}

Workspace::Workspace(const Cache& cache)
    : path_(cache.work_folder() /
            (host_tag() + "-" + std::to_string(::getpid()) + "-" + random_name())),
      lock_(path_.string() + ".lock", cache.context()) {
  make_folders(entry());
}

void Workspace::sweep(const Cache& cache) {
  const Path parent = cache.work_folder();
  constexpr std::int64_t day_s = 86400;
  for (const auto& name : list_folder(parent)) {
    // The probe of an InputWatch, whose process was killed in the moment that it lasts.
    if (name.starts_with(".cudaop-")) ::rmdir((parent / name).c_str());
    const Strings parts = split(name, "-.");
    const auto process = parts.size() >= 3 ? parse_integer(parts[1]) : std::nullopt;
    const auto status = file_status((parent / name).c_str());
    if (!process || !status || parts[0].size() != 8 || parts[2].size() != 16) continue;
    const bool ancient = status->modified_ns / 1'000'000'000 < std::time(nullptr) - 2 * day_s;
    // Another node's lock may be invisible here.
    if (!ancient && parts[0] != host_tag()) continue;
    const Path folder = parent / name.substr(0, name.find('.'));
    const bool has_lock = is_file(folder.string() + ".lock");
    const bool dead = ::kill(static_cast<pid_t>(*process), 0) != 0 && errno == ESRCH;
    if (!ancient && !has_lock && !dead) continue;
    const FileLock lock(folder.string() + ".lock", cache.context());
    if (lock.state() == FileLock::State::held ||
        (lock.state() == FileLock::State::unsupported && (dead || ancient))) {
      remove_tree(folder);
    }
  }
}

Path Cache::shelf(Shelf shelf) const {
  static const Strings names = {"objects", "libraries", "passes", "sources"};
  return root_ / names[static_cast<std::size_t>(shelf)];
}

Cache::Lookup Cache::find(Shelf on, const std::string& key, const Roots& roots,
                          const std::string& style, Confirmed* confirmed) const {
  Lookup lookup;
  const Path folder = shelf(on) / key;
  const Strings names = list_folder(folder);
  for (auto name = names.rbegin(); name != names.rend(); ++name) {
    auto entry = read_entry(folder / *name);
    Verdict miss = {Reason::entry_damaged};
    if (entry && !entry->style.empty() && entry->style != style) {
      miss = {Reason::other_message_style};
    } else if (const auto change =
                   entry ? find_change(entry->inputs, roots, confirmed) : std::nullopt) {
      miss = {Reason::input_changed, *change};
    } else if (entry) {
      // Marked first, so that from here on it is safe from pruning.
      if (access_ == Access::own) ::utimensat(AT_FDCWD, entry->folder.c_str(), nullptr, 0);
      if (is_whole(*entry) && is_trusted(*entry, context_->environment))
        return {std::move(entry), {}};
      if (access_ == Access::own) remove_tree(entry->folder);
    }
    if (!lookup.change) lookup.change = miss;
  }
  return lookup;
}

void Cache::prepare() const {
  make_folders(root_ / "locks");
  make_folders(work_folder());
  Workspace::sweep(*this);
}

Entry Cache::publish(Shelf on, const std::string& key, const Workspace& workspace,
                     Entry entry) const {
  const std::string& label = entry.label;
  const std::string output_name = entry.output.string();
  const auto hash = hash_file(workspace.entry() / output_name);
  if (!hash)
    throw Error(Failure::compile,
                "the compiler reported success for " + label + ", but wrote nothing");
  std::string body = output_name + "\n" + *hash + "\n" + replace_all(label, "\n", " ") + "\n";
  for (const auto& name : list_folder(workspace.entry())) {
    if (name == output_name) continue;
    entry.companions[name] = hash_file(workspace.entry() / name).value_or("unreadable");
    body += "with\t" + entry.companions[name] + "\t" + name + "\n";
  }
  if (!entry.style.empty()) body += "style\t" + entry.style + "\n";
  body += "took\t" + std::to_string(entry.milliseconds) + "\n" + entry.inputs;
  write_file(workspace.entry() / "record",
             std::string(record_header) + hash_text(body) + "\n" + body);
  close_to_others(workspace.entry());
  const Path folder = shelf(on) / key / new_entry_name();
  // An earlier CudaOp left these to the umask.
  for (const Path& above : {shelf(on), folder.parent_path()}) {
    if (mode_for(above, 0777) != 0777 && is_open_to_others(above)) ::chmod(above.c_str(), 0755);
  }
  // Pruning removes a key's folder once it is empty, which can fall between these two calls.
  for (int tries = 0;; ++tries) {
    make_folders(folder.parent_path());
    if (::rename(workspace.entry().c_str(), folder.c_str()) == 0) break;
    if (errno != ENOENT || tries == 5) {
      throw Error(Failure::cache,
                  "cannot store " + label + " in " + folder.string() + ": " + std::strerror(errno),
                  "free some space, or set CUDAOP_CACHE_DIR to another folder");
    }
  }
  entry.folder = folder;
  entry.output = folder / output_name;
  entry.output_hash = *hash;
  return entry;
}

}  // namespace cudaop::core
