#include "inspect/kernel_ops.hpp"

#include <map>
#include <set>

namespace cudaop::core {
namespace {

/// A kernel's symbol as it is, and the number in "generic(_Z12cudaop_laterILx123EE)".
std::string symbol_or_instance(const std::string& item) {
  const std::string_view rest = line_after(item, "_Z12cudaop_laterILx").value_or(item);
  return std::string(rest.size() == item.size() ? rest : rest.substr(0, rest.find('E')));
}

}  // namespace

bool uses_variables(std::string_view ptx) {
  std::set<std::string_view> variables;
  for (const auto line : pieces(ptx, "\n")) {
    if (starts_with(line, "\t") || starts_with(line, " ")) {
      for (const auto word : pieces(line, " \t,;[]()+{}")) {
        if (variables.contains(word)) return true;
      }
    } else if (starts_with(line, ".") &&
               (contains(line, ".global ") || contains(line, ".const "))) {
      const auto name = pieces(line.substr(0, line.find_first_of("[=;")), " ").back();
      // These hold the texts of printf and assert, and the descriptions of the ops.
      if (!starts_with(name, "$str") && !starts_with(name, "__unnamed_") &&
          !contains(name, "19cudaop_registration"))
        variables.insert(name);
    }
  }
  return false;
}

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
      op.kernels.clear();
      std::ranges::transform(items, std::back_inserter(op.kernels), symbol_or_instance);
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
