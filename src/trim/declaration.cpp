#include "trim/declaration.hpp"

#include <set>

namespace cudaop::core {
namespace {

using Spellings = std::set<std::string_view>;

/// Keywords whose parentheses hold no parameters.
const Spellings with_operand = {"decltype",   "__decltype", "typeof",   "__typeof",
                                "__typeof__", "explicit",   "noexcept", "throw",
                                "requires",   "asm",        "__asm",    "__asm__"};
const Spellings specifiers = {"static",    "inline", "__inline", "__inline__",   "constexpr",
                              "consteval", "extern", "virtual",  "friend",       "typedef",
                              "const",     "auto",   "template", "thread_local", "concept"};
const Spellings plain_types = {"bool",     "char",     "short",   "int",    "long",
                               "unsigned", "float",    "double",  "size_t", "int32_t",
                               "int64_t",  "uint32_t", "uint64_t"};
/// With these attributes a function or constant is in the object although nothing uses it.
const Spellings emitting_attributes = {
    "constructor", "__constructor__", "destructor", "__destructor__", "used",    "__used__",
    "alias",       "__alias__",       "section",    "__section__",    "managed", "global"};

class DeclarationReader {
 public:
  DeclarationReader(const Tokens& tokens, TokenRange within, Place place)
      : tokens_(tokens), within_(within), place_(place), at_(within.first) {}

  Declaration read() {
    if (read_known_form() && at_ <= within_.end) {
      result_.all = {within_.first, at_};
      return result_;
    }
    std::size_t last = within_.first;
    while (tokens_.after(last) < within_.end && tokens_[last] != ";" && tokens_[last] != "{")
      last = tokens_.after(last);
    return {.all = {within_.first, tokens_.after(last)}, .stands_alone = true};
  }

 private:
  bool is(std::string_view spelling) const { return tokens_[at_] == spelling; }
  bool has_more() const { return at_ < within_.end; }
  bool says(std::string_view specifier) const { return has(said_, specifier); }
  bool says_inline() const { return says("inline") || says("__inline") || says("__inline__"); }
  bool is_template() const { return !result_.template_head.empty(); }
  void advance() { at_ = tokens_.after(at_); }

  bool accept(std::string_view spelling) {
    if (!is(spelling)) return false;
    advance();
    return true;
  }

  bool skip_angle_brackets() {
    const auto end = after_angle_brackets(tokens_, at_);
    at_ = end.value_or(at_);
    return end.has_value();
  }

  bool skip_attributes() {
    const std::size_t start = std::exchange(at_, after_attributes(tokens_, at_));
    for (std::size_t i = start; i < at_; ++i) {
      if (emitting_attributes.contains(tokens_[i])) result_.stands_alone = true;
    }
    return at_ != start;
  }

  bool finish(Declares kind) {
    while (has_more() && !is(";")) advance();
    result_.kind = kind;
    return accept(";");
  }

  bool read_known_form() {
    while (is("template") && tokens_[at_ + 1] == "<") {
      advance();
      if (tokens_[at_ + 1] == ">") result_.is_specialization = true;
      if (!skip_angle_brackets()) return false;
      result_.template_head = {within_.first, at_};
    }
    if (is("[")) skip_attributes();
    result_.first_specifier = at_;
    if (is(";") || is("static_assert")) return finish(Declares::assertion);
    if (accept("using")) return read_using();
    if (accept("namespace")) return read_name() && is("=") && finish(Declares::alias);

    while (has_more()) {
      if (skip_attributes()) continue;
      if (is("class") || is("struct") || is("union") || is("enum")) return read_type();
      if (specifiers.contains(tokens_[at_])) {
        said_.push_back(tokens_[at_]);
        advance();
      } else if (with_operand.contains(tokens_[at_])) {
        if (!skip_keyword_with_operand()) return false;
      } else if (tokens_.word(at_) != no_word || is("::") || is("~")) {
        if (!read_name()) return false;
        if (is("(")) return read_function();
        if (names_seen_++ == 0) type_name_ = tokens_[result_.name_at];
      } else if (accept("*") || accept("&")) {
        is_indirect_ = true;
      } else if (!says("extern") || !accept("\"C\"")) {
        return read_variable();
      }
    }
    return false;
  }

  /// False for a requires-expression, whose braces would be taken for a body.
  bool skip_keyword_with_operand() {
    const bool is_constraint = is("requires");
    if (is_constraint && std::exchange(is_constrained_, true)) return false;
    if (is("decltype") && tokens_[at_ + 2] == "auto") said_.emplace_back("auto");
    if (is("explicit") && tokens_[at_ + 1] != "(") result_.says_explicit = true;
    if (!is_constraint && !is("explicit")) ++names_seen_;
    advance();
    accept("(");
    return true;
  }

  /// Such as `a::b<c>::~d`, or `a::operator+`.
  bool read_name() {
    result_.qualifiers.clear();
    accept("::");
    for (;;) {
      accept("template");
      result_.is_destructor = accept("~");
      if (tokens_.word(at_) == no_word) return false;
      result_.name_at = at_;
      result_.names = {tokens_.word(at_)};
      result_.arguments = {};
      if (accept("operator")) return read_operator();
      advance();
      if (const std::size_t open = at_; is("<")) {
        if (!skip_angle_brackets()) return false;
        result_.arguments = {open + 1, at_ - 1};
      }
      if (!accept("::")) return true;
      result_.qualifiers.push_back(result_.names[0]);
    }
  }

  bool read_operator() {
    result_.is_operator = true;
    do {
      if (is("decltype") || is("auto")) return false;
      advance();
    } while (has_more() && !is("(") && !is(";"));
    return true;
  }

  bool read_using() {
    if (is("namespace") || is("enum")) return finish(Declares::directive);
    accept("typename");
    if (!read_name()) return false;
    if (result_.is_operator) return finish(Declares::directive);
    skip_attributes();
    return is("=") ? finish(Declares::alias) : is(";") && finish(Declares::import);
  }

  bool read_type() {
    const bool is_enumeration = is("enum");
    advance();
    const bool is_scoped = accept("class") || accept("struct");
    skip_attributes();
    if (!read_name() || result_.is_operator) return false;
    accept("final");
    if (accept(":")) {
      while (has_more() && !is("{") && !is(";")) {
        if (!is("<"))
          advance();
        else if (!skip_angle_brackets())
          return false;
      }
    }
    if (const std::size_t open = at_; accept("{")) {
      if (!is_enumeration) result_.body = {open + 1, at_ - 1};
      if (is_enumeration && !read_constants({open + 1, at_ - 1}, is_scoped)) return false;
      skip_attributes();
    }
    result_.is_friend = says("friend");
    result_.stands_alone = is_explicit_instantiation();
    return is(";") && finish(Declares::type);
  }

  bool read_constants(TokenRange list, bool is_scoped) {
    for (std::size_t i = list.first; i < list.end; i = tokens_.after(i)) {
      // The commas of template arguments would be mistaken.
      if (tokens_[i] == "<") return false;
      if (i != list.first && tokens_[i - 1] != ",") continue;
      result_.constants.push_back(i);
      if (!is_scoped) result_.names.push_back(tokens_.word(i));
    }
    return true;
  }

  bool is_explicit_instantiation() const { return says("template") && !says("extern"); }

  /// A type of C's or of Python's, which has no constructor to run.
  bool has_plain_type() const {
    return plain_types.contains(type_name_) || type_name_.starts_with("Py");
  }

  /// The tokens of a variable after its name.
  TokenRange rest_of_variable() const {
    std::size_t end = at_;
    while (end < within_.end && tokens_[end] != ";") end = tokens_.after(end);
    return {at_, end};
  }

  bool has_initialiser() const {
    const TokenRange rest = rest_of_variable();
    for (std::size_t i = rest.first; i < rest.end; ++i) {
      if (contains("={(", tokens_[i])) return true;
    }
    return false;
  }

  bool calls_anything() const {
    const TokenRange rest = rest_of_variable();
    for (std::size_t i = rest.first; i < rest.end; ++i) {
      if (tokens_.word(i) == no_word || tokens_[i] == "sizeof") continue;
      if (tokens_[i].ends_with("_cast"))
        i = after_angle_brackets(tokens_, i + 1).value_or(i);
      else if (contains("({<", tokens_[i + 1]))
        return true;
    }
    return false;
  }

  bool read_variable() {
    if (says("friend") && names_seen_ == 1 && is(";")) {
      result_.is_friend = true;
      return finish(Declares::type);
    }
    const bool has_type = names_seen_ >= 2 || says("auto") || says("concept");
    if (!has_type || result_.names.empty() || !contains("={[;:,", tokens_[at_])) return false;
    const bool is_alias = says("typedef") || says("concept");
    const bool is_private = says("static") || (says("const") && !says("extern") && !is_indirect_);
    const bool is_inert = is_private && has_plain_type() && !calls_anything();
    const bool is_defined_elsewhere = says("extern") && !has_initialiser();
    if (is_explicit_instantiation() ||
        !(is_alias || is_defined_elsewhere || is_inert || says("constexpr") || is_template()))
      result_.stands_alone = true;
    // What follows a comma may be a further variable.
    for (; has_more() && !is(";"); advance()) {
      if (!is(",")) continue;
      std::size_t next = at_ + 1;
      while (tokens_[next] == "*" || tokens_[next] == "&" || tokens_[next] == "const") ++next;
      result_.names.push_back(tokens_.word(next));
    }
    return finish(is_alias ? Declares::alias : Declares::variable);
  }

  /// `static A a(b);` reads like a function, unless a parameter is more than a name.
  bool may_be_variable() const {
    if (place_ == Place::in_class || is_template() || says("extern") || result_.is_operator ||
        result_.parameters.empty())
      return false;
    for (std::size_t i = result_.parameters.first; i < result_.parameters.end;
         i = tokens_.after(i)) {
      const bool is_type = tokens_[i] != "new" && (tokens_.word(i) != no_word || tokens_[i] == ">");
      if (is_type && (tokens_.word(i + 1) != no_word || contains("*&", tokens_[i + 1])))
        return false;
    }
    return place_ == Place::in_unnamed_namespace || says("static") ||
           (says("const") && !is_indirect_) || says_inline() || says("thread_local");
  }

  bool read_function() {
    const std::size_t open = at_;
    advance();
    result_.parameters = {open + 1, at_ - 1};
    skip_attributes();
    // As in `int (*pointer)(int)`, the name would be inside the parentheses.
    if (is("(") || is("[") || tokens_[open + 1] == "*" || tokens_[open + 1] == "&") return false;

    bool deduces_result = says("auto");
    result_.is_virtual = says("virtual");
    while (has_more() && !contains("{:;=", tokens_[at_])) {
      if (is(",") || is("try") || is("requires")) return false;
      if (is("->")) deduces_result = false;
      if (is("auto") || (is("decltype") && tokens_[at_ + 2] == "auto")) deduces_result = true;
      if (is("override") || is("final")) result_.is_virtual = true;
      if (!is("<"))
        advance();
      else if (!skip_angle_brackets())
        return false;
    }
    result_.is_friend = says("friend");
    const bool is_constexpr = says("constexpr") || says("consteval");
    result_.is_transparent = deduces_result || is_constexpr;
    // A template adds nothing to the object by itself, whatever its attributes.
    if (is_template() && !result_.is_specialization) result_.stands_alone = false;
    if (is(";") || is("=")) {
      if (is_explicit_instantiation() || (may_be_variable() && !is_constexpr))
        result_.stands_alone = true;
      return finish(says("typedef") ? Declares::alias : Declares::function);
    }

    if (is(":") && !skip_initialisers()) return false;
    const std::size_t brace = at_;
    if (!accept("{")) return false;
    result_.body = {brace + 1, at_ - 1};
    result_.kind = Declares::function;
    const bool is_inline = says_inline() || is_constexpr || place_ == Place::in_class ||
                           (is_template() && !result_.is_specialization);
    const bool is_private = says("static") || place_ == Place::in_unnamed_namespace;
    if (!is_inline) (is_private ? result_.is_emitted_unoptimised : result_.stands_alone) = true;
    return true;
  }

  /// A constructor's `: a(b), c<d>{e}`.
  bool skip_initialisers() {
    do {
      advance();
      while (tokens_.word(at_) != no_word || is("::") || is("<")) {
        if (!is("<"))
          advance();
        else if (!skip_angle_brackets())
          return false;
      }
      if (!accept("(") && !accept("{")) return false;
      accept("...");
    } while (is(","));
    return true;
  }

  const Tokens& tokens_;
  TokenRange within_;
  Place place_;
  std::size_t at_;
  Declaration result_;
  std::vector<std::string_view> said_;
  std::size_t names_seen_ = 0;
  std::string_view type_name_;
  /// The type has a `*` or a `&`.
  bool is_indirect_ = false;
  bool is_constrained_ = false;
};

}  // namespace

Declaration read_declaration(const Tokens& tokens, TokenRange within, Place place) {
  return DeclarationReader(tokens, within, place).read();
}

std::optional<std::size_t> after_angle_brackets(const Tokens& tokens, std::size_t open) {
  std::size_t depth = 1;
  for (std::size_t at = open + 1; !contains(";)]}", tokens[at]); at = tokens.after(at)) {
    if (tokens[at] == "<" && tokens.word(at - 1) != no_word) ++depth;
    if (tokens[at] == ">" && --depth == 0) return at + 1;
  }
  return std::nullopt;
}

std::size_t after_attributes(const Tokens& tokens, std::size_t at) {
  for (;;) {
    if (tokens[at] == "[" && tokens[at + 1] == "[")
      at = tokens.after(at);
    else if (tokens[at] == "__attribute__" || tokens[at] == "__attribute" ||
             tokens[at] == "alignas")
      at = tokens.after(at + 1);
    else
      return at;
  }
}

}  // namespace cudaop::core
