#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>

#include "base/path.hpp"
#include "base/version.hpp"

namespace nlohmann {

template <>
struct adl_serializer<cudaop::core::Path> {
  static void to_json(json& out, const cudaop::core::Path& path) { out = path.string(); }
  static void from_json(const json& in, cudaop::core::Path& path) { path = in.get<std::string>(); }
};

template <typename T>
struct adl_serializer<std::optional<T>> {
  static void to_json(json& out, const std::optional<T>& value) {
    out = value ? json(*value) : json();
  }
  static void from_json(const json& in, std::optional<T>& value) {
    value = in.is_null() ? std::nullopt : std::optional<T>(in.get<T>());
  }
};

}  // namespace nlohmann

namespace cudaop::core {

using Json = nlohmann::json;

inline void to_json(Json& out, const Version& version) { out = to_string(version); }
inline void from_json(const Json& in, Version& version) {
  version = version_in(in.get<std::string>());
}

/// As "13.0", or null for an unknown version.
inline Json release_or_null(const Version& version) {
  return version.known() ? Json(major_minor(version)) : Json();
}

/// Indented, with a final newline. Bytes that are not UTF-8 become U+FFFD.
std::string to_text(const Json& value);

constexpr std::size_t largest_document = std::size_t{128} << 20;

/// Errors name the `subject` and the `fix`. Files above `largest_document`, 32 levels of nesting or
/// two million values are refused. A number counts as an eighth of a value.
Json read_json(const Path& path, const std::string& subject, const std::string& fix);
/// Reads a stored document whose "format" is at most `newest`. `what` is its kind.
Json read_document(const Path& path, const std::string& what, int newest);
/// The same, but it stops at the key `last` if the key `first` has come by then.
Json read_document_up_to(const Path& path, const std::string& what, int newest,
                         const std::string& first, const std::string& last);

}  // namespace cudaop::core
