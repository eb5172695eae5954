#include "base/json.hpp"

#include "base/error.hpp"
#include "base/files.hpp"

namespace cudaop::core {

std::string to_text(const Json& value) {
  return value.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

Json read_document(const Path& path, const std::string& what, int newest) {
  return parse_document(read_input(path, largest_document), path, what, newest);
}

Json parse_document(std::string_view text, const Path& path, const std::string& what, int newest) {
  refuse_utf16(text, path);
  const std::string subject = "the " + what + " " + path.string();
  const std::string fix = "correct the file, or write it again with cudaop";
  const auto limit_depth = [&](int depth, Json::parse_event_t /*event*/, const Json& /*value*/) {
    if (depth > 32)
      throw Error(Failure::input, subject + " is nested more than 32 levels deep", fix);
    return true;
  };
  Json document;
  try {
    document = Json::parse(text, limit_depth);
  } catch (const Json::exception& error) {
    throw Error(Failure::input, subject + " is not valid JSON: " + error.what(), fix);
  }
  if (!document.contains("format") || !document["format"].is_number_unsigned() ||
      document["format"] == 0) {
    throw Error(Failure::input, subject + " has no \"format\" number", fix);
  }
  if (document["format"] > newest) {
    throw Error(Failure::input,
                subject + " has format " + document["format"].dump() +
                    ", but this CudaOp reads formats up to " + std::to_string(newest),
                "upgrade CudaOp");
  }
  return document;
}

}  // namespace cudaop::core
