#include "cache/statistics.hpp"

#include <fcntl.h>
#include <sys/file.h>

// The file is a list of lines that add up, so that counting is one append. Their fields:
//
//   count  N  WHAT  REASON
//   saved  MILLISECONDS
//   cost   MILLISECONDS  BYTES  NAME

namespace cudaop::core {
namespace {

constexpr std::size_t listed = 10;
constexpr off_t folded_above = 256 << 10;
constexpr std::size_t most_reasons = 100;

Path file_of(const Cache& cache) { return cache.root() / "statistics"; }

std::string line_of(Strings fields) {
  for (auto& field : fields)
    field = replace_all(replace_all(field.substr(0, 300), "\t", " "), "\n", " ");
  return join(fields, "\t") + "\n";
}

std::string cost_line(const std::string& label, const Cost& cost) {
  return line_of({"cost", std::to_string(cost.milliseconds), std::to_string(cost.bytes), label});
}

Statistics parse_statistics(const std::string& text) {
  Statistics statistics;
  for (const auto line : pieces(text, "\n")) {
    Strings fields = split(line, "\t");
    fields.resize(4);
    const std::int64_t number = parse_integer(fields[1]).value_or(0);
    if (fields[0] == "saved") statistics.saved_milliseconds += number;
    if (fields[0] == "cost") {
      Cost& cost = statistics.heaviest[fields[3]];
      cost = {std::max(cost.milliseconds, number),
              std::max(cost.bytes, parse_integer(fields[2]).value_or(0))};
    }
    if (fields[0] != "count") continue;
    auto& reasons = statistics.counts[fields[2]];
    reasons[reasons.size() < most_reasons || reasons.contains(fields[3]) ? fields[3] : "other"] +=
        number;
  }
  return statistics;
}

std::string folded(const Statistics& statistics) {
  std::string text = line_of({"saved", std::to_string(statistics.saved_milliseconds)});
  for (const auto& [what, reasons] : statistics.counts) {
    for (const auto& [reason, count] : reasons)
      text += line_of({"count", std::to_string(count), what, reason});
  }
  for (const auto by : {&Cost::milliseconds, &Cost::bytes}) {
    for (const auto& [label, cost] : statistics.ranked(by)) text += cost_line(label, cost);
  }
  return text;
}

void add_lines(const Cache* cache, const std::string& lines) {
  if (cache == nullptr) return;
  const Descriptor file(::open(file_of(*cache).c_str(), O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC,
                               mode_for(cache->root(), 0666)));
  if (!file) return;
  // A holder that was stopped must not stop a build, so the wait is short.
  bool locked = ::flock(file.get(), LOCK_EX | LOCK_NB) == 0;
  for (int i = 0; i < 50 && !locked && errno == EWOULDBLOCK; ++i) {
    ::usleep(1000);
    locked = ::flock(file.get(), LOCK_EX | LOCK_NB) == 0;
  }
  file.write_all(lines);
  if (locked && ::lseek(file.get(), 0, SEEK_END) > folded_above) {
    const std::string text = folded(read_statistics(*cache));
    if (::ftruncate(file.get(), 0) == 0) file.write_all(text);
  }
  ::flock(file.get(), LOCK_UN);
}

}  // namespace

std::int64_t Statistics::count(const std::string& what) const {
  std::int64_t sum = 0;
  if (const auto reasons = counts.find(what); reasons != counts.end()) {
    for (const auto& [reason, number] : reasons->second) sum += number;
  }
  return sum;
}

std::vector<std::pair<std::string, Cost>> Statistics::ranked(std::int64_t Cost::*by) const {
  std::vector<std::pair<std::string, Cost>> list(heaviest.begin(), heaviest.end());
  std::ranges::stable_sort(
      list, [&](const auto& a, const auto& b) { return a.second.*by > b.second.*by; });
  list.resize(std::min(list.size(), listed));
  return list;
}

void count_hit(const Cache* cache, const char* what, const Entry& entry) {
  add_lines(cache,
            line_of({"count", "1", what}) + line_of({"saved", std::to_string(entry.milliseconds)}));
}

void count_run(const Cache* cache, const char* what, const std::string& reason,
               const std::string& label, const Cost& cost) {
  add_lines(cache,
            line_of({"count", "1", what, reason}) + (label.empty() ? "" : cost_line(label, cost)));
}

Statistics read_statistics(const Cache& cache) {
  return parse_statistics(read_file(file_of(cache)).value_or(""));
}

void reset_statistics(const Cache& cache) { remove_tree(file_of(cache)); }

}  // namespace cudaop::core
