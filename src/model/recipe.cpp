#include "model/recipe.hpp"

#include "base/error.hpp"

namespace cudaop::core {
namespace {

// In the order of the enumerators.
const Strings framework_names = {"none", "torch", "jax"};
const Strings cudart_names = {"auto", "static", "shared"};
const Strings build_type_names = {"None", "Debug", "Release", "RelWithDebInfo", "MinSizeRel"};

template <typename Enum>
Enum parse_choice(const Strings& names, const std::string& text, const std::string& setting) {
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (lower_case(names[i]) == lower_case(trim(text))) return static_cast<Enum>(i);
  }
  throw Error(Failure::input, setting + " cannot be " + quote(text),
              "use one of: " + join(names, ", "));
}

void validate_name(const Recipe& recipe) {
  const std::string& name = recipe.name;
  const bool valid = !name.empty() && name.size() <= 200 && is_word_character(name[0]) &&
                     std::ranges::all_of(name, [](char c) {
                       return is_word_character(c) || c == '-' || c == '.' || c == '+';
                     });
  if (!valid) {
    throw Error(
        Failure::input, quote(name) + " cannot be the name of an op",
        "use up to 200 letters, digits, '_', '-', '+' and '.', as in: cudaop build axpy axpy.cu");
  }
  if (recipe.python_module &&
      (is_digit(name[0]) || !std::ranges::all_of(name, is_word_character))) {
    throw Error(Failure::input, quote(name) + " cannot be the name of a Python module",
                "use letters, digits and '_', and do not start with a digit");
  }
}

void validate_text(const Strings& items, const std::string& what) {
  for (const auto& item : items) {
    if (item.find_first_of(std::string("\n\r\0", 3)) != std::string::npos) {
      throw Error(Failure::input,
                  what + " " + quote(item) + " holds a line break, which compilers cannot take",
                  "remove the line break");
    }
  }
}

}  // namespace

std::optional<Language> language_for_compilers(const Path& source) {
  const std::string ending = source.extension().string();
  if (ending == ".cu") return Language::cuda;
  if (ending == ".c") return Language::c;
  if (has(Strings{".cpp", ".cc", ".cxx", ".c++", ".C", ".CPP"}, ending)) return Language::cxx;
  return std::nullopt;
}

std::optional<Language> language_of(const Path& source) {
  const auto exact = language_for_compilers(source);
  return exact ? exact : language_for_compilers(lower_case(name_of(source)));
}

bool is_header(const Path& source) {
  return has(Strings{".h", ".hh", ".hpp", ".hxx", ".cuh", ".inl", ".inc", ".ipp"},
             lower_case(source.extension().string()));
}

bool uses_cuda(const Recipe& recipe) {
  return recipe.with_cuda || std::ranges::any_of(recipe.sources, [](const Source& source) {
           return language_of(source.path) == Language::cuda;
         });
}

void validate(const Recipe& recipe) {
  validate_name(recipe);
  for (const auto& source : recipe.sources) {
    validate_text({source.path.string()}, "the source");
    validate_text(source.options, "the option");
    if (!language_of(source.path) && !is_header(source.path) &&
        !contains(name_of(source.path), ".so") &&
        !has(Strings{".o", ".a"}, source.path.extension().string())) {
      throw Error(Failure::input, "the language of " + quote(source.path.string()) + " is unknown",
                  "give sources one of the endings .cu, .cpp, .cc, .cxx and .c");
    }
  }
  validate_text(to_strings(recipe.include_dirs), "the include folder");
  validate_text(to_strings(recipe.system_include_dirs), "the include folder");
  validate_text(recipe.definitions, "the definition");
  for (const auto* options :
       {&recipe.cuda_options, &recipe.cxx_options, &recipe.link_options, &recipe.link_libraries}) {
    validate_text(*options, "the option");
  }
  for (const auto& definition : recipe.definitions) {
    if (definition.empty() || is_digit(definition[0]) || !is_word_character(definition[0])) {
      throw Error(Failure::input,
                  "the definition " + quote(definition) + " does not start with a macro's name",
                  "write NAME or NAME=VALUE");
    }
  }
  if (recipe.abi3 && !recipe.python_module) {
    throw Error(Failure::input, "ABI3 is for Python modules, but the op is not marked as one",
                "add PYTHON_MODULE (--python-module), or drop the ABI3 version");
  }
  if (recipe.stable_abi && recipe.framework != FrameworkKind::torch) {
    throw Error(Failure::input,
                "the stable ABI is torch's, but the framework of " + recipe.name + " is " +
                    to_string(recipe.framework),
                "set the framework to torch, or drop the stable ABI version");
  }
}

FrameworkKind parse_framework(const std::string& text, const std::string& setting) {
  return parse_choice<FrameworkKind>(framework_names, text, setting);
}

Cudart parse_cudart(const std::string& text, const std::string& setting) {
  return parse_choice<Cudart>(cudart_names, text, setting);
}

BuildType parse_build_type(const std::string& text, const std::string& setting) {
  // Meson's names for the same things.
  if (text == "plain" || text == "custom") return BuildType::none;
  if (text == "debugoptimized") return BuildType::rel_with_deb_info;
  if (text == "minsize") return BuildType::min_size_rel;
  return parse_choice<BuildType>(build_type_names, text, setting);
}

Version parse_stable_abi(const std::string& text, const std::string& setting) {
  const auto version = parse_version(text);
  if (!version || *version < Version{2, 9, 0} || version->major > 255 || version->minor > 255) {
    throw Error(Failure::input, setting + " cannot be " + quote(text),
                "name the oldest torch to support, 2.9 or later, as in 2.10");
  }
  return version->release();
}

Version parse_abi3(const std::string& text, const std::string& setting) {
  const auto version = parse_version(text);
  if (!version || version->major != 3 || version->minor < 2 || version->minor > 255) {
    throw Error(Failure::input, setting + " cannot be " + quote(text),
                "name the oldest Python to support, as in 3.10");
  }
  return version->release();
}

BuildType build_type_named(const std::string& configuration) {
  for (const BuildType type : {BuildType::debug, BuildType::release, BuildType::rel_with_deb_info,
                               BuildType::min_size_rel}) {
    if (lower_case(to_string(type)) == lower_case(configuration)) return type;
  }
  return BuildType::none;
}

std::string to_string(FrameworkKind framework) {
  return framework_names.at(static_cast<std::size_t>(framework));
}

std::string to_string(Cudart cudart) { return cudart_names.at(static_cast<std::size_t>(cudart)); }

std::string to_string(BuildType type) {
  return build_type_names.at(static_cast<std::size_t>(type));
}

}  // namespace cudaop::core
