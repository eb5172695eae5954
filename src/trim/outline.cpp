#include "trim/outline.hpp"

namespace cudaop::core {
namespace {

class OutlineReader {
 public:
  explicit OutlineReader(const Tokens& tokens) : tokens_(tokens) {
    outline.blocks.emplace_back();
    outline.items.reserve(tokens.size() / 16);
    read_scope({0, tokens.size()}, {}, /*depth=*/0);
  }

  Outline outline;
  bool is_too_deep = false;

 private:
  struct Scope {
    std::size_t block = 0;
    std::optional<std::size_t> parent = {};
    Place place = Place::in_namespace;
  };

  bool is_all_trimmable(TokenRange range) const {
    for (std::size_t at = range.first; at < range.end; ++at) {
      if (!tokens_.is_trimmable(at)) return false;
    }
    return true;
  }

  /// If a namespace or the like starts at `at`, reads it and returns the token after it.
  std::optional<std::size_t> read_block(std::size_t at, Scope scope, int depth) {
    Outline::Block block;
    if (tokens_[at] == "extern" && tokens_[at + 1].starts_with('"')) {
      block.path = outline.blocks[scope.block].path;
      at += 2;
    } else {
      bool is_inline = tokens_[at] == "inline";
      if (is_inline) ++at;
      if (tokens_[at] != "namespace") return std::nullopt;
      block.path = outline.blocks[scope.block].path;
      at = after_attributes(tokens_, at + 1);
      if (tokens_[at] == "{") scope.place = Place::in_unnamed_namespace;
      for (; tokens_.word(at) != no_word || tokens_[at] == "::";
           at = after_attributes(tokens_, at + 1)) {
        if (tokens_[at] == "::" || tokens_[at] == "inline") {
          is_inline = tokens_[at] == "inline";
          continue;
        }
        // Opened again, an inline namespace need not say so.
        if (is_inline) add_once(inline_namespaces_, tokens_.word(at));
        const Word name = tokens_.word(at);
        (has(inline_namespaces_, name) ? block.inline_names : block.path).push_back(name);
      }
    }
    if (tokens_[at] != "{") return std::nullopt;
    scope.block = outline.blocks.size();
    outline.blocks.push_back(std::move(block));
    read_scope({at + 1, tokens_.after(at) - 1}, scope, depth + 1);
    return tokens_.after(at);
  }

  void read_scope(TokenRange rest, Scope scope, int depth) {
    constexpr int deepest = 200;
    is_too_deep = is_too_deep || depth > deepest;
    bool continues_unknown = false;
    while (!rest.empty() && !is_too_deep) {
      if (scope.parent && tokens_[rest.first + 1] == ":" && is_access(tokens_[rest.first])) {
        rest.first += 2;
        continue;
      }
      if (const auto end = read_block(rest.first, scope, depth)) {
        rest.first = *end;
        continues_unknown = false;
        continue;
      }
      Outline::Item item{read_declaration(tokens_, rest, scope.place), scope.block, scope.parent};
      const bool is_known = item.kind != Declares::unknown;
      item.may_continue_previous = continues_unknown;
      item.is_trimmable = is_known && !continues_unknown && is_all_trimmable(item.all);
      continues_unknown =
          (!is_known || (continues_unknown && tokens_[item.all.first] == "catch")) &&
          tokens_[item.all.end - 1] != ";";
      rest.first = item.all.end;
      const bool has_members = item.is_trimmable && item.kind == Declares::type;
      const TokenRange body = item.body;
      outline.items.push_back(std::move(item));
      if (has_members)
        read_scope(body, {scope.block, outline.items.size() - 1, Place::in_class}, depth + 1);
    }
  }

  static bool is_access(std::string_view word) {
    return word == "public" || word == "protected" || word == "private";
  }

  const Tokens& tokens_;
  std::vector<Word> inline_namespaces_;
};

}  // namespace

std::optional<Outline> outline_of(const Tokens& tokens) {
  OutlineReader reader(tokens);
  if (reader.is_too_deep) return std::nullopt;
  return std::move(reader.outline);
}

}  // namespace cudaop::core
