#include "inspect/kernel_ops.hpp"

#include <map>

namespace cudaop::core {

std::vector<KernelOp> read_kernel_ops(std::string_view ptx) {
  std::vector<KernelOp> ops;
  // By the name of the function that holds the variables.
  std::map<std::string_view, std::size_t> places;
  for (const auto line : pieces(ptx, "\n")) {
    const auto size_at = line.find('[');
    const auto items_at = line.find('{');
    const auto part_at = line.rfind("cudaop_", size_at);
    if (!contains(line, ".global ") || !contains(line, "19cudaop_registration") ||
        items_at == std::string_view::npos || size_at > items_at ||
        part_at == std::string_view::npos)
      continue;
    const auto name_at = line.rfind(' ', part_at) + 1;
    const auto name = line.substr(name_at, line.rfind('E', part_at) - name_at);
    const auto [place, is_new] = places.emplace(name, ops.size());
    if (is_new) ops.emplace_back();
    KernelOp& op = ops[place->second];
    const std::string_view part = line.substr(part_at, size_at - part_at);
    const Strings items = split(line.substr(items_at), "{}, ;\r");
    if (starts_with(part, "cudaop_kernels")) {
      op.kernels = items;
      continue;
    }
    std::vector<std::uint8_t> bytes;
    bytes.reserve(items.size());
    for (const auto& item : items)
      bytes.push_back(static_cast<std::uint8_t>(parse_integer(item).value_or(0)));
    if (starts_with(part, "cudaop_text")) {
      op.text.assign(bytes.begin(), std::find(bytes.begin(), bytes.end(), 0));
    } else {  // Zeros at the end are left out.
      const auto size = parse_integer(line.substr(size_at + 1, line.find(']') - size_at - 1));
      bytes.resize(static_cast<std::size_t>(
          std::clamp(size.value_or(0), {}, decltype(size)::value_type{1 << 20})));
      op.types = bytes;
    }
  }
  return ops;
}

}  // namespace cudaop::core
