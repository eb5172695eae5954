#include "recipe_options.hpp"

#include "base/error.hpp"
#include "model/recipe_json.hpp"
#include "op/like_torch.hpp"

namespace cudaop::core {
namespace {

void set_source_architectures(Recipe& recipe, const std::string& assignment,
                              const Path& inline_folder) {
  const auto equals = assignment.rfind('=');
  const std::string file = assignment.substr(0, equals);
  for (auto& source : recipe.sources) {
    if (equals == std::string::npos ||
        (source.path != absolute_path(file) && source.path != inline_folder / file))
      continue;
    source.architectures = assignment.substr(equals + 1);
    return;
  }
  throw Error(Failure::input, "--source-arch " + quote(assignment) + " names none of the sources",
              "write FILE=LIST, as in kernel.cu=9.0a");
}

}  // namespace

SourceTexts read_inline_sources(const Strings& assignments) {
  SourceTexts texts;
  for (const auto& assignment : assignments) {
    const auto equals = assignment.find('=');
    texts[assignment.substr(0, equals)] =
        read_input(assignment.substr(equals + 1), std::size_t{256} << 20);
  }
  return texts;
}

void RecipeOptions::declare(Command& command) {
  command.arguments("NAME_AND_SOURCES", "The op's name, then its .cu, .cpp and .c files",
                    arguments_);
  command.option("--recipe", "FILE", "Start from this recipe; other options add to it",
                 recipe_file_);
  command.option("-I,--include", "DIR", "Add an include directory", include_dirs_);
  command.option("--system-include", "DIR", "Add an include directory whose warnings are not shown",
                 system_include_dirs_);
  command.option("-D,--define", "NAME[=VALUE]", "Define a macro", given_.definitions);
  command.option("-l,--link", "LIBRARY", "Link a file, or a library by name, such as cublas",
                 given_.link_libraries);
  command.option("--cuda-option", "OPTION", "Pass an option to nvcc", given_.cuda_options);
  command.option("--nvcc-flag", "FLAG", "The same, in nvcc's own spelling, where commas separate",
                 nvcc_flags_);
  command.option("--cxx-option", "OPTION", "Pass an option to the compiler of C and C++ sources",
                 given_.cxx_options);
  command.option("--link-option", "OPTION", "Pass an option to the link", given_.link_options);
  command.option("--source-arch", "FILE=LIST", "Give one source its own architectures",
                 source_architectures_);
  command.option("--build-directory", "DIR",
                 "Where the files of --keep, --coverage and the like go", build_directory_);
  command.option("--build-type", "TYPE",
                 "Release, Debug, RelWithDebInfo, MinSizeRel or None. The default is Release, "
                 "but without -o it keeps assert()",
                 build_type_);
  command.choice("--std", {"17", "20", "23", "26"}, "The lowest C++ standard to use", standard_);
  command.flag("--separable", "Let device code call into other sources", given_.separable);
  command.flag("--with-cuda", "Use the toolkit although no source is a .cu file", given_.with_cuda);
  command.flag("--executable", "Link a program instead of a library", given_.executable);
  command.option("--inline", "NAME=FILE", "", inline_sources_);
}

Recipe RecipeOptions::recipe(const Context& context) {
  Recipe recipe = recipe_file_.empty() ? Recipe() : read_recipe(recipe_file_);
  recipe.keeps_asserts = build_type_.empty() && (recipe_file_.empty() || recipe.keeps_asserts);
  if (arguments_.empty() && recipe_file_.empty()) {
    throw Error(Failure::input, "the op's name and sources are missing",
                "write them as in: cudaop build axpy axpy.cu");
  }
  for (const auto& argument : arguments_) {
    if (&argument == arguments_.data()) {
      recipe.name = argument;
    } else {
      recipe.sources.push_back({absolute_path(argument)});
    }
  }
  const SourceTexts texts = read_inline_sources(inline_sources_);
  const Path& inline_folder = stored_.emplace(texts, context).folder();
  for (const auto& text : texts) recipe.sources.push_back({inline_folder / text.first});
  for (const auto& assignment : source_architectures_)
    set_source_architectures(recipe, assignment, inline_folder);
  for (const auto& folder : include_dirs_) recipe.include_dirs.push_back(absolute_path(folder));
  for (const auto& folder : system_include_dirs_)
    recipe.system_include_dirs.push_back(absolute_path(folder));
  for (const auto& library : given_.link_libraries) {
    const bool is_path = !starts_with(library, "-") &&
                         (contains(library, "/") || (contains(library, ".") && is_file(library)));
    recipe.link_libraries.push_back(is_path ? absolute_path(library).string() : library);
  }
  append(recipe.definitions, given_.definitions);
  append(recipe.cuda_options, given_.cuda_options);
  append(recipe.cuda_options, options_from_nvcc_flags(nvcc_flags_));
  append(recipe.cxx_options, given_.cxx_options);
  append(recipe.link_options, given_.link_options);
  recipe.separable = recipe.separable || given_.separable;
  recipe.with_cuda = recipe.with_cuda || given_.with_cuda;
  recipe.executable = recipe.executable || given_.executable;
  if (!build_directory_.empty()) recipe.build_directory = absolute_path(build_directory_);
  if (!build_type_.empty()) recipe.build_type = parse_build_type(build_type_, "the build type");
  if (!standard_.empty()) recipe.standard = std::stoi(standard_);
  return recipe;
}

}  // namespace cudaop::core
