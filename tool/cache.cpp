#include <array>
#include <cstdio>
#include <ctime>

#include "base/error.hpp"
#include "base/json.hpp"
#include "cache/prune.hpp"
#include "command.hpp"

namespace cudaop::core {
namespace {

struct CacheOptions {
  Strings action;
  std::string format = "text";
};

std::string mebibytes(std::int64_t bytes) {
  std::array<char, 32> text{};
  std::snprintf(text.data(), text.size(), "%.2f MiB", static_cast<double>(bytes) / (1 << 20));
  return text.data();
}

std::string local_time(std::time_t time) {
  std::tm parts{};
  std::array<char, 32> text{};
  std::strftime(text.data(), text.size(), "%Y-%m-%d %H:%M", ::localtime_r(&time, &parts));
  return text.data();
}

void list_cache(const Cache& cache, const CacheLimits& limits, bool as_json) {
  Json entries = Json::array();
  std::string table;
  std::int64_t total = 0;
  for (const auto& stored : list_entries(cache)) {
    const auto entry = read_entry(stored.folder);
    const std::string kind = stored.shelf == Shelf::objects ? "object" : "library";
    const std::string label = entry ? entry->label : "(damaged)";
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
  if (as_json)
    return print(to_text({{"schema", 1},
                          {"folder", folder},
                          {"bytes", total},
                          {"limit_bytes", limits.bytes},
                          {"entries", entries}}));
  print(table + std::to_string(entries.size()) + " entries, " + mebibytes(total) + " of " +
        mebibytes(limits.bytes) + ", in " + folder.string() + "\n");
}

void manage_cache(CacheOptions& options, const Context& context) {
  const std::string action = join(options.action, " ");
  const Cache cache(context.cache_folder, context);
  const CacheLimits limits = cache_limits(context);
  if (action == "list") return list_cache(cache, limits, options.format == "json");
  if (action != "prune" && action != "clear") {
    throw Error(Failure::input,
                action.empty() ? "the action is missing" : quote(action) + " is not an action",
                "use one of: list, prune, clear");
  }
  const Pruned pruned = action == "prune" ? prune(cache, limits) : clear(cache);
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
  Command command =
      tool.add("cache", "List the cache's entries, prune them to its limits, or clear them");
  command.arguments("ACTION", "list, prune or clear", options->action);
  command.choice("--format", {"text", "json"}, "The form of the answer", options->format);
  command.on_run(options, manage_cache);
}

}  // namespace cudaop::core
