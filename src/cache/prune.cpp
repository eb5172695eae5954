#include "cache/prune.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <boost/filesystem/directory.hpp>
#include <cstdlib>
#include <ctime>
#include <set>

#include "base/hash.hpp"

namespace cudaop::core {
namespace {

constexpr std::int64_t seconds_a_day = 86400;
/// Longer than any gap between finding an entry and linking or loading it.
constexpr std::int64_t grace_seconds = 600;
/// The entries of one key differ in their headers. A miss reads them all.
constexpr std::size_t entries_a_key = 32;

std::int64_t modified_at(const Path& path) {
  return file_status(path.c_str()).value_or(FileStatus{}).modified_ns / 1'000'000'000;
}

bool is_entry_name(const std::string& name) {
  const Strings parts = split(name, "-");
  return parts.size() == 2 && parse_integer(parts[0]) && is_hash(parts[1] + parts[1]);
}

StoredEntry measured(Shelf shelf, const Path& folder) {
  StoredEntry entry{shelf, folder, 0, modified_at(folder)};
  boost::system::error_code error;
  for (boost::filesystem::recursive_directory_iterator file(folder, error), end;
       !error && file != end; file.increment(error)) {
    const FileStatus status = link_status(file->path().c_str()).value_or(FileStatus{});
    if (!status.folder) entry.bytes += status.size;
  }
  return entry;
}

std::vector<StoredEntry> entries_of_key(Shelf shelf, const Path& folder) {
  std::vector<StoredEntry> entries;
  for (const auto& name : list_folder(folder)) {
    if (is_entry_name(name)) entries.push_back(measured(shelf, folder / name));
  }
  return entries;
}

/// Over NFS, an exclusive lock needs a descriptor that is open for writing. Nothing if somebody
/// else holds a lock.
std::optional<Descriptor> lock(const Path& path) {
  Descriptor file(::open(path.c_str(), O_RDWR | O_CLOEXEC));
  if (!file) file = Descriptor(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (file && ::flock(file.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
    return std::nullopt;
  return file;
}

/// The time that a file would get now. A file server has its own clock.
std::int64_t time_in(const Cache& cache) {
  return ::utimensat(AT_FDCWD, cache.work_folder().c_str(), nullptr, 0) == 0
             ? modified_at(cache.work_folder())
             : std::time(nullptr);
}

void sort_by_use(std::vector<StoredEntry>& entries) {
  std::sort(entries.begin(), entries.end(), [](const auto& a, const auto& b) {
    return std::pair(b.last_used, name_of(b.folder)) < std::pair(a.last_used, name_of(a.folder));
  });
}

class EntryRemover {
 public:
  /// Entries used after `spared_from` stay.
  explicit EntryRemover(std::int64_t spared_from) : spared_from_(spared_from) {}

  bool remove(const StoredEntry& entry) {
    const auto held = entry.shelf == Shelf::sources ? lock(entry.folder) : Descriptor();
    if (!held || modified_at(entry.folder) > spared_from_ ||
        (entry.shelf == Shelf::libraries && is_loaded(entry.folder))) {
      ++result.in_use;
      return false;
    }
    // Without its record, no reader takes the rest for an entry. This needs no room on the disk.
    remove_tree(entry.folder / "record");
    remove_tree(entry.folder);
    if (is_folder(entry.folder)) return false;
    if (entry.shelf != Shelf::sources) ::rmdir(entry.folder.parent_path().c_str());
    ++result.removed;
    result.bytes += entry.bytes;
    return true;
  }

  Pruned result;

 private:
  /// Our loaders hold a shared lock, which other nodes can see. Any other shows in its process's
  /// maps.
  bool is_loaded(const Path& folder) {
    for (const auto& name : list_folder(folder)) {
      if (!lock(folder / name)) return true;
    }
    if (!mapped_) {
      mapped_.emplace();
      for (const auto& process : list_folder("/proc")) {
        const std::string maps =
            is_digit(process[0]) ? read_file("/proc/" + process + "/maps").value_or("") : "";
        for (const auto line : pieces(maps, "\n")) {
          if (contains(line, "/v1/libraries/"))
            mapped_->insert(name_of(Path(std::string(line)).parent_path()));
        }
      }
    }
    return mapped_->count(name_of(folder)) != 0;
  }

  std::int64_t spared_from_;

  std::optional<std::set<std::string>> mapped_;
};

/// Removes leftovers, and the small files that were written before `oldest`.
void tidy(const Cache& cache, std::int64_t now, std::int64_t oldest) {
  Workspace::sweep(cache);
  for (const auto& name : list_folder(cache.root() / "locks")) {
    if (is_hash(name)) const FileLock removed_if_free(cache.lock_file(name), cache.context());
  }
  for (const char* kind : {"facts", "notes", "costs"}) {
    for (const auto& name : list_folder(cache.root() / kind)) {
      const Path file = cache.root() / kind / name;
      const bool unfinished =
          starts_with(name, ".cudaop-") && modified_at(file) < now - grace_seconds;
      if (unfinished || (is_hash(name) && modified_at(file) < oldest)) remove_tree(file);
    }
  }
}

Pruned prune_sparing(const Cache& cache, const CacheLimits& limits, std::int64_t grace) {
  const std::int64_t now = time_in(cache);
  const std::int64_t oldest = now - limits.days * seconds_a_day;
  const auto entries = list_entries(cache);
  std::int64_t total = 0;
  for (const auto& entry : entries) total += entry.bytes;
  EntryRemover remover(now - grace);
  for (auto entry = entries.rbegin(); entry != entries.rend(); ++entry) {
    if ((total > limits.bytes || entry->last_used < oldest) && remover.remove(*entry))
      total -= entry->bytes;
  }
  tidy(cache, now, oldest);
  return remover.result;
}

}  // namespace

std::optional<std::int64_t> parse_size(std::string_view text) {
  const std::string lower = lower_case(trim(text));
  const auto digits = std::min(lower.find_first_not_of("0123456789."), lower.size());
  const std::string number = lower.substr(0, digits);
  char* end = nullptr;
  double size = std::strtod(number.c_str(), &end);
  std::string_view unit = trim(std::string_view(lower).substr(digits));
  if (const auto power =
          unit.empty() ? std::string_view::npos : std::string_view("kmgt").find(unit[0]);
      power != std::string_view::npos) {
    size *= static_cast<double>(std::int64_t{1} << (10 * (power + 1)));
    unit.remove_prefix(starts_with(unit.substr(1), "i") ? 2 : 1);
  }
  if (number.empty() || *end != '\0' || (!unit.empty() && unit != "b") || size < 1 || size > 1e18)
    return std::nullopt;
  return static_cast<std::int64_t>(size);
}

CacheLimits cache_limits(const Context& context) {
  CacheLimits limits;
  limits.days = context.positive("CUDAOP_CACHE_DAYS").value_or(limits.days);
  if (const auto text = context.environment.get("CUDAOP_CACHE_SIZE")) {
    const auto size = parse_size(*text);
    if (!size)
      context.log.warning("CUDAOP_CACHE_SIZE=" + quote(*text) +
                          " is ignored: write a size such as 500M or 20G");
    limits.bytes = size.value_or(limits.bytes);
  }
  return limits;
}

std::vector<StoredEntry> list_entries(const Cache& cache) {
  std::vector<StoredEntry> entries;
  for (const Shelf shelf : {Shelf::objects, Shelf::libraries, Shelf::passes}) {
    for (const auto& key : list_folder(cache.shelf(shelf))) {
      if (is_hash(key)) append(entries, entries_of_key(shelf, cache.shelf(shelf) / key));
    }
  }
  for (const auto& name : list_folder(cache.shelf(Shelf::sources))) {
    if (is_hash(name))
      entries.push_back(measured(Shelf::sources, cache.shelf(Shelf::sources) / name));
  }
  sort_by_use(entries);
  return entries;
}

Pruned prune(const Cache& cache, const CacheLimits& limits) {
  return prune_sparing(cache, limits, grace_seconds);
}

Pruned clear(const Cache& cache) { return prune_sparing(cache, {0, -1}, -seconds_a_day); }

void keep_within_limits(const Cache& cache, Shelf shelf, const Path& added) {
  const std::int64_t now = time_in(cache);
  auto siblings = entries_of_key(shelf, added.parent_path());
  sort_by_use(siblings);
  EntryRemover remover(now - grace_seconds);
  for (std::size_t i = entries_a_key; i < siblings.size(); ++i) remover.remove(siblings[i]);

  // The ledger holds the time of the last pruning, then the size of each entry added since.
  const Path ledger = cache.root() / "added";
  const Descriptor file(::open(ledger.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
  if (file) file.write_all(std::to_string(measured(shelf, added).bytes) + "\n");
  const Strings lines = split(read_file(ledger).value_or(""), "\n");
  std::int64_t growth = 0;
  for (std::size_t i = 1; i < lines.size(); ++i) growth += parse_integer(lines[i]).value_or(0);
  const CacheLimits limits = cache_limits(cache.context());
  if (!lines.empty() && parse_integer(lines[0]).value_or(0) > now - seconds_a_day &&
      growth < limits.bytes / 10)
    return;
  write_file(ledger, std::to_string(now) + "\n");
  prune(cache, limits);
}

}  // namespace cudaop::core
