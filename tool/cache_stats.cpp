#include "cache_stats.hpp"

#include <array>
#include <cstdio>

#include "base/json.hpp"
#include "cache/statistics.hpp"
#include "command.hpp"

namespace cudaop::core {
namespace {

double seconds(std::int64_t milliseconds) { return static_cast<double>(milliseconds) / 1000; }

std::string with_unit(double number, int decimals, const char* unit) {
  std::array<char, 48> text{};
  std::snprintf(text.data(), text.size(), "%.*f %s", decimals, number, unit);
  return text.data();
}

std::string right_aligned(const std::string& text) {
  return std::string(std::max<std::size_t>(12, text.size()) - text.size(), ' ') + text;
}

std::string row(const std::string& figure, const std::string& text) {
  return right_aligned(figure) + "  " + text + "\n";
}

std::string miss_in_words(const std::string& kind) {
  static const std::map<std::string, std::string> words = {
      {"new", "not built before"},
      {"source", "the source changed, or a link's objects"},
      {"inputs", "a header or a library changed"},
      {"options", "the options or targets changed"},
      {"toolchain", "the toolchain or framework changed"},
      {"environment", "the compilers' environment changed"},
      {"messages", "the messages were for another terminal or language"},
      {"removed", "the entry was removed"},
      {"damaged", "the entry was damaged"}};
  return words.contains(kind) ? words.at(kind) : kind;
}

Json compiles_by(const Statistics& statistics, std::int64_t Cost::*by) {
  Json list = Json::array();
  for (const auto& [name, cost] : statistics.ranked(by))
    list.push_back(
        {{"name", name}, {"seconds", seconds(cost.milliseconds)}, {"peak_bytes", cost.bytes}});
  return list;
}

}  // namespace

std::string mebibytes(std::int64_t bytes) {
  return with_unit(static_cast<double>(bytes) / (1 << 20), 2, "MiB");
}

void print_statistics(const Cache& cache, bool as_json) {
  Statistics all = read_statistics(cache);
  if (as_json) {
    return print(to_text({{"schema", 1},
                          {"hits", all.count(counted::hit)},
                          {"misses", all.count(counted::miss)},
                          {"miss_reasons", all.counts[counted::miss]},
                          {"uncached", all.count(counted::uncached)},
                          {"uncached_reasons", all.counts[counted::uncached]},
                          {"pass_hits", all.count(counted::pass_hit)},
                          {"pass_misses", all.count(counted::pass_miss)},
                          {"trimmed", all.count(counted::trimmed)},
                          {"untrimmed", all.count(counted::untrimmed)},
                          {"untrimmed_reasons", all.counts[counted::untrimmed]},
                          {"seconds_saved", seconds(all.saved_milliseconds)},
                          {"slowest", compiles_by(all, &Cost::milliseconds)},
                          {"largest", compiles_by(all, &Cost::bytes)}}));
  }
  const auto count = [&](const char* what) { return std::to_string(all.count(what)); };
  std::string text = row(count(counted::hit), "hits") + row(count(counted::miss), "misses");
  for (const auto& [kind, number] : all.counts[counted::miss])
    text += row("", std::to_string(number) + ": " + miss_in_words(kind));
  text += row(count(counted::uncached), "could not be cached");
  for (const auto& [reason, number] : all.counts[counted::uncached])
    text += row("", std::to_string(number) + ": " + reason);
  text += row(count(counted::pass_hit),
              "of nvcc's passes reused, " + count(counted::pass_miss) + " run");
  if (all.count(counted::trimmed) + all.count(counted::untrimmed) > 0) {
    text += row(count(counted::trimmed), "compiled with torch's headers trimmed, " +
                                             count(counted::untrimmed) + " with them whole");
    for (const auto& [reason, number] : all.counts[counted::untrimmed])
      text += row("", std::to_string(number) + ": " + reason);
  }
  text += row(with_unit(seconds(all.saved_milliseconds), 1, "s"), "of the compilers' time saved");
  if (!all.heaviest.empty()) text += "\nSlowest\n";
  for (const auto& [name, cost] : all.ranked(&Cost::milliseconds))
    text += row(with_unit(seconds(cost.milliseconds), 1, "s"), name);
  if (!all.heaviest.empty()) text += "\nLargest\n";
  for (const auto& [name, cost] : all.ranked(&Cost::bytes))
    text += row(mebibytes(cost.bytes), name);
  print(text);
}

}  // namespace cudaop::core
