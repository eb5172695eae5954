#include <array>
#include <ctime>

#include "base/error.hpp"
#include "base/json.hpp"
#include "cache/prune.hpp"
#include "cache/statistics.hpp"
#include "cache_stats.hpp"
#include "command.hpp"
#include "toolchain/fetch.hpp"

namespace cudaop::core {
namespace {

struct CacheOptions {
  Strings action;
  std::string format = "text";
  bool reset = false;
  bool downloads = false;
};

std::string local_time(std::time_t time) {
  std::tm parts{};
  std::array<char, 32> text{};
  std::strftime(text.data(), text.size(), "%Y-%m-%d %H:%M", ::localtime_r(&time, &parts));
  return text.data();
}

void list_cache(const Cache& cache, const CacheLimits& limits, bool as_json,
                const Context& context) {
  Json entries = Json::array();
  std::string table;
  std::int64_t total = 0;
  for (const auto& stored : list_entries(cache)) {
    const auto entry = stored.shelf == Shelf::sources ? std::nullopt : read_entry(stored.folder);
    const std::string kind =
        Strings{"object", "library", "pass", "source"}[static_cast<std::size_t>(stored.shelf)];
    const std::string label = stored.shelf == Shelf::sources ? join(list_folder(stored.folder), " ")
                              : entry                        ? entry->label
                                                             : "(damaged)";
    const std::string size = mebibytes(stored.bytes);
    entries.push_back({{"kind", kind},
                       {"name", label},
                       {"path", entry ? entry->output : stored.folder},
                       {"bytes", stored.bytes},
                       {"last_used", stored.last_used}});
    table.append(local_time(stored.last_used))
        .append(std::max<std::size_t>(14, size.size()) - size.size(), ' ')
        .append(size);
    table.append("  ").append(kind).append(9 - kind.size(), ' ').append(label).append("\n");
    total += stored.bytes;
  }
  const Path folder = cache.root().parent_path();
  Json downloads = Json::array();
  std::string others;
  for (const auto& download : list_downloads(context)) {
    downloads.push_back(
        {{"name", name_of(download.folder)}, {"path", download.folder}, {"bytes", download.bytes}});
    others += "  " + name_of(download.folder) + ", " + mebibytes(download.bytes) + "\n";
  }
  if (!others.empty())
    others = "downloads, which stay until `cudaop cache clear --downloads`:\n" + others;
  if (as_json)
    return print(to_text({{"schema", 1},
                          {"folder", folder},
                          {"bytes", total},
                          {"limit_bytes", limits.bytes},
                          {"entries", entries},
                          {"downloads", downloads}}));
  print(table + std::to_string(entries.size()) + " entries, " + mebibytes(total) + " of " +
        mebibytes(limits.bytes) + ", in " + folder.string() + "\n" + others);
}

void manage_cache(CacheOptions& options, const Context& context) {
  const std::string action = join(options.action, " ");
  const Cache cache(context.cache_folder, context);
  const CacheLimits limits = cache_limits(context);
  if (options.reset && action != "stats")
    throw Error(Failure::input, "--reset is for the statistics",
                "write: cudaop cache stats --reset");
  if (options.downloads && action != "clear")
    throw Error(Failure::input, "--downloads is for clearing",
                "write: cudaop cache clear --downloads");
  if (action == "stats") {
    print_statistics(cache, options.format == "json");
    if (options.reset) reset_statistics(cache);
    return;
  }
  if (action == "list") return list_cache(cache, limits, options.format == "json", context);
  if (action != "prune" && action != "clear") {
    throw Error(Failure::input,
                action.empty() ? "the action is missing" : quote(action) + " is not an action",
                "use one of: list, stats, prune, clear");
  }
  const Pruned pruned = options.downloads   ? clear_downloads(context)
                        : action == "prune" ? prune(cache, limits)
                                            : clear(cache);
  if (options.format == "json")
    return print(to_text({{"schema", 1},
                          {"removed", pruned.removed},
                          {"bytes", pruned.bytes},
                          {"in_use", pruned.in_use}}));
  print("removed " + std::to_string(pruned.removed) + " entries, " + mebibytes(pruned.bytes) +
        (pruned.in_use > 0 ? "; kept " + std::to_string(pruned.in_use) + " in use" : "") + "\n");
}

}  // namespace

void add_cache(Command tool) {
  const auto options = std::make_shared<CacheOptions>();
  Command command = tool.add(
      "cache",
      "List the cache's entries or its statistics, prune them to its limits, or clear them");
  command.arguments("ACTION", "list, stats, prune or clear", options->action);
  command.choice("--format", {"text", "json"}, "The form of the answer", options->format);
  command.flag("--reset", "With stats: start counting anew afterwards", options->reset);
  command.flag("--downloads", "With clear: remove the downloaded toolchains, and no entry",
               options->downloads);
  command.on_run(options, manage_cache);
}

}  // namespace cudaop::core
