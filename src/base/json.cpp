#include "base/json.hpp"

#include <fstream>

#include "base/error.hpp"
#include "base/files.hpp"

namespace cudaop::core {
namespace {

constexpr std::size_t heaviest_document = 16'000'000;
constexpr const char* fix_document = "correct the file, or write it again with cudaop";

/// `input` is a text or a stream. With `first` and `last`, see `read_document_up_to`.
template <typename Input>
Json parse_within_limits(Input&& input, const std::string& subject, const std::string& fix,
                         const std::string& first = {}, const std::string& last = {}) {
  struct Enough {};
  using Event = Json::parse_event_t;
  Json document;
  std::string key;
  // A list or a text takes far more memory than it takes room in the file.
  std::size_t weight = 0;
  const auto follow = [&](int depth, Event event, const Json& value) {
    if (depth > 32)
      throw Error(Failure::input, subject + " is nested more than 32 levels deep", fix);
    weight += value.is_number() ? 1 : 8;
    if (weight > heaviest_document)
      throw Error(Failure::input, subject + " holds too many values", fix);
    if (depth != 1 || last.empty()) return true;
    if (event == Event::key) key = value;
    if (key == last && document.contains(first)) throw Enough();
    if (event == Event::value || event == Event::array_end || event == Event::object_end)
      document[key] = value;
    return true;
  };
  try {
    document = Json::parse(std::forward<Input>(input), follow);
  } catch (const Enough&) {  // NOLINT(bugprone-empty-catch): `document` holds all keys so far.
  } catch (const Json::exception& error) {
    throw Error(Failure::input, subject + " is not valid JSON: " + error.what(), fix);
  }
  return document;
}

Json with_known_format(Json document, const std::string& subject, int newest) {
  if (!document.contains("format") || !document["format"].is_number_unsigned() ||
      document["format"] == 0) {
    throw Error(Failure::input, subject + " has no \"format\" number", fix_document);
  }
  if (document["format"] > newest) {
    throw Error(Failure::input,
                subject + " has format " + document["format"].dump() +
                    ", but this CudaOp reads formats up to " + std::to_string(newest),
                "upgrade CudaOp");
  }
  return document;
}

}  // namespace

std::string to_text(const Json& value) {
  return value.dump(2, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace) + "\n";
}

Json read_json(const Path& path, const std::string& subject, const std::string& fix) {
  const std::string text = read_input(path, largest_document);
  refuse_utf16(text, path);
  return parse_within_limits(text, subject, fix);
}

Json read_document(const Path& path, const std::string& what, int newest) {
  const std::string subject = "the " + what + " " + path.string();
  return with_known_format(read_json(path, subject, fix_document), subject, newest);
}

Json read_document_up_to(const Path& path, const std::string& what, int newest,
                         const std::string& first, const std::string& last) {
  const auto size = static_cast<std::size_t>(file_status(path.c_str()).value_or(FileStatus{}).size);
  if (size < (8U << 10U) || size > largest_document) return read_document(path, what, newest);
  refuse_utf16(read_file(path, 4).value_or(""), path);
  const std::string subject = "the " + what + " " + path.string();
  return with_known_format(
      parse_within_limits(std::ifstream(path.string()), subject, fix_document, first, last),
      subject, newest);
}

}  // namespace cudaop::core
