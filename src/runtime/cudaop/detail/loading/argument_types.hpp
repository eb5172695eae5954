#pragma once

#include <cstddef>
#include <string_view>
#include <type_traits>

// Whether a kernel would take the bytes of an argument for another type.

namespace cudaop::detail {

/// A number, or a pointer to numbers. A size of 0 stands for any other type, and for pointers to
/// bytes, through which kernels move elements of any type.
struct NumberType {
  std::size_t size = 0;
  bool is_real = false;
  bool is_pointer = false;
};

template <typename Argument>
constexpr NumberType number_type_of() {
  using Number = std::remove_pointer_t<Argument>;
  if constexpr (std::is_arithmetic_v<Number>) {
    if (std::is_pointer_v<Argument> && sizeof(Number) == 1) return {};
    return {sizeof(Number), std::is_floating_point_v<Number>, std::is_pointer_v<Argument>};
  } else {
    return {};
  }
}

/// From a name as the tool gives it, such as "unsigned int const*".
inline NumberType number_type_named(std::string_view name) {
  const auto cut_end = [&](std::string_view end) {
    const bool has_it = name.size() > end.size() && name.substr(name.size() - end.size()) == end;
    if (has_it) name.remove_suffix(end.size());
    return has_it;
  };
  const bool is_pointer = cut_end("*");
  cut_end(" const");
  if (name.substr(0, 9) == "unsigned ") name.remove_prefix(9);
  if (name == "float" || name == "double") return {name == "float" ? 4U : 8U, true, is_pointer};
  if (name == "short" || name == "int") return {name == "short" ? 2U : 4U, false, is_pointer};
  if (name == "long" || name == "long long") return {8, false, is_pointer};
  // Host code may keep the bits of such elements in integers, but a single one is a number.
  if (!is_pointer && (name == "__half" || name == "__nv_bfloat16")) return {2, true, false};
  return {};
}

inline bool would_be_misread(NumberType argument, NumberType parameter) {
  if (argument.size == 0 || parameter.size == 0) return false;
  if (argument.is_pointer == parameter.is_pointer)
    return argument.size != parameter.size || argument.is_real != parameter.is_real;
  // An address may be passed as an integer, and taken as one.
  const NumberType number = argument.is_pointer ? parameter : argument;
  return number.is_real || number.size != sizeof(void*);
}

}  // namespace cudaop::detail
