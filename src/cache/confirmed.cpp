#include "cache/confirmed.hpp"

#include "base/error.hpp"
#include "base/files.hpp"

namespace cudaop::core {
namespace {

constexpr std::size_t finding_size = 32;
/// Each hit reads them all, so the list starts afresh when it has grown to this.
constexpr std::size_t most_findings = 30000;

}  // namespace

bool Confirmed::has(const std::string& finding) {
  if (!text_) {
    const std::string_view text = text_.emplace(read_file(file_).value_or(""));
    for (std::size_t at = 0; at + finding_size <= text.size(); at += finding_size)
      stored_.push_back(text.substr(at, finding_size));
  }
  return std::ranges::binary_search(stored_, finding);
}

void Confirmed::save() {
  if (added_.empty()) return;
  Strings all = std::exchange(added_, {});
  if (stored_.size() < most_findings) all.insert(all.end(), stored_.begin(), stored_.end());
  sort_unique(all);
  try {
    replace_file(file_, join(all, ""));
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
  }
}

}  // namespace cudaop::core
