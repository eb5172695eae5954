#include "trim/trim.hpp"

namespace cudaop::core {
namespace {

/// Such a pragma is about the next loop or function, and goes with it. Others set a state.
bool is_about_what_follows(std::string_view directive) {
  static const Strings pragmas = {"unroll",     "nounroll",          "omp",
                                  "GCC unroll", "GCC ivdep",         "nv_exec_check_disable",
                                  "clang loop", "hd_warning_disable"};
  return std::ranges::any_of(
      pragmas, [&](const std::string& one) { return directive.starts_with("#pragma " + one); });
}

/// Copies the text from start to end, with cuts that keep the lines where they were.
class Cutter {
 public:
  Cutter(std::string_view text, const Tokens& tokens, const OriginOf& origin_of)
      : text_(text), tokens_(tokens), origin_of_(origin_of) {}

  void replace(TokenRange range, std::string_view replacement) {
    copy_up_to(range.first, /*cuts=*/true);
    result_ += replacement;
    for (; next_ < range.end; ++next_) {
      copy_gap(/*cuts=*/true);
      const std::string_view token = tokens_[next_];
      result_.append(static_cast<std::size_t>(std::ranges::count(token, '\n')), '\n');
      offset_ = tokens_.end_in_text(next_);
    }
  }

  std::string finish() {
    copy_up_to(tokens_.size());
    return std::move(result_);
  }

 private:
  void copy_up_to(std::size_t end, bool cuts = false) {
    for (; next_ < end; ++next_) {
      copy_gap(/*cuts=*/false);
      result_ += tokens_[next_];
      offset_ = tokens_.end_in_text(next_);
    }
    copy_gap(cuts);
  }

  /// The space, line markers and pragmas before the next token.
  void copy_gap(bool cuts) {
    for (const std::size_t end = tokens_.start_in_text(next_); offset_ < end; ++offset_) {
      if (text_[offset_] != '#') {
        if (!cuts || text_[offset_] == '\n') result_ += text_[offset_];
        continue;
      }
      const std::string_view line = text_.substr(offset_, text_.find('\n', offset_) - offset_);
      offset_ += line.size() - 1;
      if (!cuts || !is_about_what_follows(line)) result_ += line;
      // As a system header, it gets no warnings about what has become unused.
      const auto file = marked_file(line);
      if (file && !marks_system_header(line) && origin_of_(*file) == Origin::torch) result_ += " 3";
    }
  }

  std::string_view text_;
  const Tokens& tokens_;
  const OriginOf& origin_of_;
  std::string result_;
  std::size_t next_ = 0;
  std::size_t offset_ = 0;
};

std::string name_with_class(const Outline::Item& item, const Outline& outline,
                            const Tokens& tokens) {
  const std::string name(tokens[item.name_at]);
  return item.parent ? std::string(tokens[outline.items[*item.parent].name_at]) + "." + name : name;
}

/// What the rules for trimming do not cover.
std::optional<Untrimmed> obstacle_in(const Outline& outline, const Tokens& tokens) {
  bool has_torch = false;
  std::optional<Untrimmed> obstacle;
  for (std::size_t at = 0; at < tokens.size(); ++at) {
    has_torch = has_torch || tokens.origin(at) == Origin::torch;
    // Preprocessed text has the lines of the source, but not its columns.
    if (!tokens.is_trimmable(at) &&
        (tokens[at] == "source_location" || tokens[at] == "__builtin_source_location"))
      obstacle = Untrimmed::source_location;
  }
  if (!has_torch) return Untrimmed::no_torch;

  // That defines all the members of a class for other objects, those that nobody names too.
  std::vector<bool> is_trimmable_class(tokens.word_count());
  for (const auto& item : outline.items) {
    if (item.kind != Declares::type) continue;
    if (item.stands_alone && is_trimmable_class[item.names[0]])
      return Untrimmed::explicit_instantiation;
    if (item.is_trimmable && !item.body.empty()) is_trimmable_class[item.names[0]] = true;
  }
  return obstacle;
}

}  // namespace

std::string lost_body(std::string_view name) {
  return "for (;;) __asm__ __volatile__(\"" + std::string(lost_body_mark) + " " +
         std::string(name) + "\");";
}

std::variant<std::string, Untrimmed> trim_headers(std::string_view preprocessed,
                                                  const OriginOf& origin_of, Bodies bodies) {
  const auto tokens = Tokens::of(preprocessed, origin_of);
  const auto outline = tokens ? outline_of(*tokens) : std::nullopt;
  if (!outline) return Untrimmed::unreadable;
  if (const auto obstacle = obstacle_in(*outline, *tokens)) return *obstacle;
  const std::vector<Need> needs = needs_of(*outline, *tokens, bodies);

  Cutter cutter(preprocessed, *tokens, origin_of);
  for (std::size_t index = 0; index < needs.size(); ++index) {
    const Outline::Item& item = outline->items[index];
    const bool is_within_cut = item.parent && needs[*item.parent] == Need::nothing;
    if (needs[index] == Need::nothing && !is_within_cut) cutter.replace(item.all, "");
    if (needs[index] == Need::declaration && can_lose_body(item))
      cutter.replace(item.body, lost_body(name_with_class(item, *outline, *tokens)));
  }
  return cutter.finish();
}

}  // namespace cudaop::core
