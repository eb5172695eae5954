#pragma once

#include <variant>

#include "trim/needs.hpp"

// Takes out of preprocessed C++ the parts of torch's headers and of the standard library's that the
// rest does not need. docs/concepts/architecture.md says why the program means the same afterwards.

namespace cudaop::core {

/// Stands in the assembly of each function that has lost its body, followed by the function's name.
/// No assembler accepts it, so the compile fails if such a function is needed after all.
constexpr std::string_view lost_body_mark = "cudaop_lost_the_body_of";

/// Why a text is left as it is.
enum class Untrimmed { no_torch, unreadable, explicit_instantiation, source_location };

/// Everything in the result is on the same line of the same file as before.
std::variant<std::string, Untrimmed> trim_headers(std::string_view preprocessed,
                                                  const OriginOf& origin_of, Bodies bodies);

/// A statement that puts `lost_body_mark` into the assembly, and never ends.
std::string lost_body(std::string_view name);

}  // namespace cudaop::core
