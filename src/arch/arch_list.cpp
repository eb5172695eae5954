#include "arch/arch_list.hpp"

#include <map>

namespace cudaop::core {
namespace {

/// The names that PyTorch and Meson accept, with PyTorch's meanings.
const std::map<std::string, std::string>& generations() {
  static const std::map<std::string, std::string> names = {
      {"kepler", "3.5+ptx"},
      {"kepler+tesla", "3.7"},
      {"maxwell", "5.0 5.2+ptx"},
      {"maxwell+tegra", "5.3"},
      {"pascal", "6.0 6.1+ptx"},
      {"pascal+tegra", "6.2"},
      {"volta", "7.0+ptx"},
      {"volta+tegra", "7.2"},
      {"xavier", "7.2"},
      {"turing", "7.5+ptx"},
      {"ampere", "8.0 8.6+ptx"},
      {"ampere+tegra", "8.7"},
      {"orin", "8.7"},
      {"ada", "8.9+ptx"},
      {"lovelace", "8.9+ptx"},
      {"hopper", "9.0+ptx"},
      {"blackwell+tegra", "11.0"},
      {"thor", "11.0"},
      {"blackwell", "10.0 10.3 12.0 12.1+ptx"},
      {"rubin", "10.7+ptx"},
  };
  return names;
}

bool strip_prefix(std::string_view& text, std::string_view prefix) {
  if (!starts_with(text, prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

bool strip_suffix(std::string_view& text, std::string_view suffix) {
  if (!ends_with(text, suffix)) return false;
  text.remove_suffix(suffix.size());
  return true;
}

/// Adds what one numeric entry means. Returns false if it means nothing.
bool add_numeric(std::string_view entry, Dialect dialect, Targets& targets) {
  const bool plus_ptx = strip_suffix(entry, "+ptx");
  const bool real =
      strip_prefix(entry, "sm_") || strip_prefix(entry, "sm") || strip_suffix(entry, "-real");
  const bool ptx_only =
      !real && (strip_prefix(entry, "compute_") || strip_suffix(entry, "-virtual"));
  const auto arch = parse_arch(entry);
  if (!arch) return false;
  const bool cmake_bare = dialect == Dialect::cmake && !real && entry == compact(*arch);
  if (!ptx_only) targets.push_back({*arch, Code::machine});
  if (ptx_only || plus_ptx || cmake_bare) targets.push_back({*arch, Code::ptx});
  return true;
}

bool add_generation(std::string_view entry, Targets& targets) {
  const bool plus_ptx = strip_suffix(entry, "+ptx");
  const auto found = generations().find(std::string(entry));
  if (found == generations().end()) return false;
  for (const auto member : pieces(found->second, " ")) add_numeric(member, Dialect::torch, targets);
  if (plus_ptx) targets.push_back({targets.back().arch, Code::ptx});
  return true;
}

}  // namespace

ArchList parse_arch_list(std::string_view text, Dialect dialect) {
  ArchList list;
  Strings entries;
  for (const auto piece : pieces(text, " \t\r\n;,\"'[]")) {
    if (!entries.empty() && lower_case(piece) == "+ptx") {
      entries.back() += piece;
    } else {
      entries.emplace_back(piece);
    }
  }
  for (const auto& typed : entries) {
    const std::string entry = lower_case(typed);
    if (entry == "native" || entry == "auto") {
      list.native = true;
    } else if (entry == "all") {
      list.all = true;
    } else if (entry == "all-major") {
      list.all_major = true;
    } else if (entry == "common") {
      list.common = true;
    } else if (!add_numeric(entry, dialect, list.targets) && !add_generation(entry, list.named)) {
      list.unusable.push_back(typed);
    }
  }
  sort_unique(list.targets);
  sort_unique(list.named);
  return list;
}

bool same_request(const ArchList& a, const ArchList& b) {
  const auto fields = [](const ArchList& list) {
    return std::tie(list.targets, list.named, list.native, list.all, list.all_major, list.common,
                    list.unusable);
  };
  return fields(a) == fields(b);
}

}  // namespace cudaop::core
