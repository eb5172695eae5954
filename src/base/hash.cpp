#include "base/hash.hpp"

#include <fcntl.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/descriptor.hpp"

namespace cudaop::core {
namespace {

constexpr std::string_view hex_digits = "0123456789abcdef";

std::string to_hex(XXH128_hash_t hash) {
  std::string text;
  for (const auto half : {hash.high64, hash.low64}) {
    for (int shift = 60; shift >= 0; shift -= 4) text += hex_digits[(half >> shift) & 15U];
  }
  return text;
}

}  // namespace

std::string hash_text(std::string_view text) {
  return to_hex(XXH3_128bits(text.data(), text.size()));
}

std::string hash_list(const Strings& items) {
  std::string text;
  for (const auto& item : items) text.append(std::to_string(item.size())).append(":").append(item);
  return hash_text(text);
}

std::optional<std::string> hash_file(const Path& path) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return std::nullopt;
  XXH3_state_t state{};
  XXH3_128bits_reset(&state);
  std::string buffer(std::size_t{1} << 16, '\0');
  while (const auto count = ::read(file.get(), buffer.data(), buffer.size())) {
    if (count < 0) return std::nullopt;
    XXH3_128bits_update(&state, buffer.data(), static_cast<std::size_t>(count));
  }
  return to_hex(XXH3_128bits_digest(&state));
}

bool is_hash(std::string_view text) {
  return text.size() == 32 && text.find_first_not_of(hex_digits) == std::string_view::npos;
}

}  // namespace cudaop::core
