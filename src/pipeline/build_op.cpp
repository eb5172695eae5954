#include "pipeline/build_op.hpp"

#include "base/environment.hpp"
#include "base/error.hpp"
#include "base/log.hpp"
#include "base/parallel.hpp"
#include "cache/inputs.hpp"
#include "plan/plan.hpp"
#include "plan/usage.hpp"
#include "run/jobs.hpp"
#include "run/progress.hpp"
#include "select/architectures.hpp"

namespace cudaop::core {
namespace {

std::vector<Step> plan_sources(const Recipe& recipe, const Toolchain& toolchain) {
  std::vector<Step> steps;
  Strings warnings;
  Paths seen;
  for (const auto& source : recipe.sources) {
    const auto language = language_of(source.path);
    if (!language || has(seen, source.path)) continue;
    seen.push_back(source.path);
    if (language == Language::cuda && !toolchain.cuda && !has_cpu_side(source.path)) {
      log::note("leaving out " + name_of(source.path) + ", which does not test CUDAOP_WITH_CUDA");
    } else {
      steps.push_back(
          plan_compile(recipe, toolchain, unit_of(source, toolchain, warnings), warnings));
    }
  }
  if (steps.empty()) {
    throw Error(Failure::input,
                recipe.name + " has no source to compile" + (seen.empty() ? "" : " without CUDA"),
                seen.empty() ? "give the op's name first, then its .cu, .cpp or .c files"
                             : "give it a CPU side under #if !CUDAOP_WITH_CUDA, or in a .cpp file");
  }
  for (const auto& warning : warnings) log::warning(warning);
  return steps;
}

Paths device_objects(const Recipe& recipe, const std::vector<Step>& steps, const Paths& objects) {
  Paths chosen;
  for (std::size_t i = 0; recipe.separable && i < steps.size(); ++i) {
    if (steps[i].kind == Step::Kind::cuda_compile) chosen.push_back(objects[i]);
  }
  return chosen;
}

/// Objects and archives among the sources are linked like libraries.
Recipe with_prebuilt_sources(Recipe recipe) {
  Strings prebuilt;
  for (const auto& source : recipe.sources) {
    if (!language_of(source.path) && !is_header(source.path))
      prebuilt.push_back(source.path.string());
  }
  recipe.link_libraries.insert(recipe.link_libraries.begin(), prebuilt.begin(), prebuilt.end());
  return recipe;
}

}  // namespace

Unit unit_of(const Source& source, const Toolchain& toolchain, Strings& warnings) {
  if (!toolchain.cuda || language_of(source.path) != Language::cuda) return {source.path};
  return {source.path, select_source_targets(source, toolchain.cuda->toolkit, warnings)};
}

bool has_cpu_side(const Path& source) {
  const std::string text = read_input(source, std::size_t{1} << 30);
  return contains(text, "CUDAOP_WITH_CUDA") || contains(text, "__CUDACC__");
}

std::vector<Strings> planned_commands(const Recipe& recipe, const Toolchain& toolchain) {
  const std::vector<Step> steps = plan_sources(recipe, toolchain);
  std::vector<Strings> commands;
  Paths objects;
  for (const auto& step : steps) {
    objects.emplace_back(std::to_string(objects.size()) + "-" + step.inputs[0].stem().string() +
                         ".o");
    commands.push_back(command_line(step, objects.back(), objects.back().string() + ".d"));
  }
  if (const Paths device = device_objects(recipe, steps, objects); !device.empty()) {
    objects.emplace_back("device_link.o");
    commands.push_back(
        command_line(plan_device_link(recipe, toolchain, device), objects.back(), {}));
  }
  commands.push_back(command_line(plan_link(with_prebuilt_sources(recipe), toolchain, objects),
                                  library_file_name(recipe, toolchain), {}));
  return commands;
}

BuiltOp build_op(const Recipe& recipe, const Toolchain& toolchain, const Builder& builder,
                 bool list_dependencies) {
  const std::vector<Step> steps = plan_sources(recipe, toolchain);
  Progress progress(recipe.name, steps.size() + (recipe.separable && toolchain.cuda ? 2 : 1));
  BuiltOp op;
  std::mutex mutex;
  const auto obtain = [&](const Step& step, const std::string& output_name,
                          const std::string& label) {
    Builder::Result result = builder.obtain(step, output_name, [&] { progress.started(label); });
    progress.finished(label);
    const std::lock_guard<std::mutex> lock(mutex);
    op.built = op.built || result.built;
    if (list_dependencies)
      append(op.dependencies, recorded_files(result.entry.inputs, step.movable_dirs));
    return result;
  };

  Paths objects(steps.size());
  parallel_for(steps.size(),
               steps.size() > 1 ? job_limit(bytes_to_compile(steps[0]), Environment::current()) : 1,
               [&](std::size_t i) {
                 objects[i] =
                     obtain(steps[i], "object.o", name_of(steps[i].inputs[0])).entry.output;
               });
  if (const Paths device = device_objects(recipe, steps, objects); !device.empty()) {
    objects.push_back(
        obtain(plan_device_link(recipe, toolchain, device), "device_link.o", "linking device code")
            .entry.output);
  }
  op.library = obtain(plan_link(with_prebuilt_sources(recipe), toolchain, objects),
                      library_file_name(recipe, toolchain), "linking");
  sort_unique(op.dependencies);
  return op;
}

}  // namespace cudaop::core
