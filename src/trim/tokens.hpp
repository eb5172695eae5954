#pragma once

#include <functional>
#include <optional>
#include <unordered_map>

#include "base/text.hpp"

namespace cudaop::core {

/// The number of an identifier or keyword. Equal spellings have the same one.
using Word = std::uint32_t;
constexpr Word no_word = 0;

/// Whose text a file is. Only that of the last two is trimmed.
enum class Origin : std::uint8_t {
  user,
  /// Any other header that the compiler treats as the system's.
  system,
  /// C++'s library, and the compiler's own headers. No function of theirs loses its body.
  standard,
  torch,
};

/// For a file as a line marker names it. It answers `user` for `system` too.
using OriginOf = std::function<Origin(std::string_view file)>;

/// Preprocessed C++, without its line markers and pragmas. The text must outlive it.
class Tokens {
 public:
  /// Nothing if its brackets or quotes do not match.
  static std::optional<Tokens> of(std::string_view text, const OriginOf& origin_of);

  std::size_t size() const { return tokens_.size() - 1; }
  /// Empty past the end.
  std::string_view operator[](std::size_t index) const {
    const Token& token = at(index);
    return {source_.data() + token.offset, token.length};
  }
  Word word(std::size_t index) const { return at(index).word; }
  Origin origin(std::size_t index) const { return at(index).origin; }
  bool is_trimmable(std::size_t index) const { return origin(index) >= Origin::standard; }
  /// The next token, or for an opening bracket the one after its partner.
  std::size_t after(std::size_t index) const { return index + at(index).span; }
  std::size_t start_in_text(std::size_t index) const { return at(index).offset; }
  std::size_t end_in_text(std::size_t index) const { return at(index).offset + at(index).length; }

  /// `no_word` if the text does not have it.
  Word word_for(std::string_view spelling) const;
  /// One more than the largest word.
  std::size_t word_count() const { return words_.size() + 1; }

 private:
  struct Token {
    std::uint32_t offset = 0;
    std::uint32_t length = 0;
    Word word = no_word;
    std::uint32_t span = 1;
    Origin origin = Origin::user;
  };

  const Token& at(std::size_t index) const { return tokens_[std::min(index, size())]; }

  std::string_view source_;
  /// The last one is empty.
  std::vector<Token> tokens_;
  std::unordered_map<std::string_view, Word> words_;
};

/// The file that a line such as `# 12 "a.h" 2` names. Nothing for any other line.
std::optional<std::string_view> marked_file(std::string_view line);
bool marks_system_header(std::string_view marker);

}  // namespace cudaop::core
