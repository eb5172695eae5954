#include "arch/gfx.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

namespace cudaop::core {

std::string gfx_target_in(std::string_view list) {
  const Strings entries = split(lower_case(list), " \t\r\n;,\"'[]");
  const auto is_amds = [](const std::string& entry) { return starts_with(entry, "gfx"); };
  if (std::ranges::none_of(entries, is_amds)) return {};
  if (entries.size() > 1) {
    throw Error(Failure::input, "a kernel is compiled for one AMD target, not for " + quote(list),
                "compile it once for each");
  }
  const Strings parts = split(entries[0], ":");
  const auto is_feature = [](const std::string& part) {
    return has(Strings{"xnack+", "xnack-", "sramecc+", "sramecc-"}, part);
  };
  if (parts[0].size() < 6 || !is_digit(parts[0][3]) ||
      parts[0].find_first_not_of("0123456789abcdef-gnri", 3) != std::string::npos ||
      !std::all_of(parts.begin() + 1, parts.end(), is_feature)) {
    throw Error(Failure::input, quote(entries[0]) + " is not an AMD target",
                "write it as rocminfo does: gfx90a, gfx1100 or gfx942:xnack-");
  }
  return join(parts, ":");
}

}  // namespace cudaop::core
