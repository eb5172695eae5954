#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/path.hpp"

namespace cudaop::core {

// Hashes are XXH3-128, as 32 hexadecimal digits. They guard against accidents, not against forgery.

std::string hash_text(std::string_view text);
/// Different lists give different hashes, even where their items run together the same way.
std::string hash_list(const Strings& items);
std::optional<std::string> hash_file(const Path& path);

using FileHashes = std::map<Path, std::string>;

bool is_hash(std::string_view text);

}  // namespace cudaop::core
