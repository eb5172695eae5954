#include "base/log.hpp"
#include "cache/inputs.hpp"
#include "command.hpp"
#include "command/depfile.hpp"
#include "pipeline/build_op.hpp"
#include "pipeline/cmake_target.hpp"
#include "plan/plan.hpp"

// What add_cuda_op()'s custom commands run: one CUDA source to one object, or the device link.

namespace cudaop::core {
namespace {

struct CompileOptions {
  std::string toolchain_file;
  Strings descriptions;
  std::string output;
  std::string depfile;
};

void compile(CompileOptions& options) {
  const Toolchain toolchain = read_toolchain(options.toolchain_file);
  CMakeJob job = parse_cmake_job(read_descriptions(options.descriptions), toolchain);
  validate(job.recipe);
  const Builder builder({false, false, job.launcher});
  if (!job.objects.empty() && toolchain.cuda) {
    return deliver(
        builder.obtain(plan_device_link(job.recipe, toolchain, job.objects), "device_link.o"),
        options.output);
  }

  Source source = job.recipe.sources.at(0);
  Paths read = {source.path};
  if (!toolchain.cuda && !has_cpu_side(source.path)) {
    // CMake expects the object in any case.
    log::note("leaving out " + name_of(source.path) + ", which does not test CUDAOP_WITH_CUDA");
    source.path = absolute_path(options.output + ".empty.cpp");
    update_file(source.path, "");
  }
  Strings warnings;
  const Step step =
      plan_compile(job.recipe, toolchain, unit_of(source, toolchain, warnings), warnings);
  for (const auto& warning : warnings) log::warning(warning);
  const Builder::Result result = builder.obtain(step, "object.o");
  deliver(result, options.output);
  for (const auto& file : recorded_files(result.entry.inputs, step.movable_dirs))
    read.push_back(absolute_path(file));
  sort_unique(read);
  replace_file(options.depfile, format_depfile(options.output, read));
}

}  // namespace

void add_compile(Command tool) {
  const auto options = std::make_shared<CompileOptions>();
  Command command = tool.add("compile", "");
  command.option("--toolchain", "FILE", "What `probe --save-toolchain` wrote",
                 options->toolchain_file);
  command.option("--description", "FILE", "The properties of the target or the source",
                 options->descriptions);
  command.option("-o", "FILE", "The object", options->output);
  command.option("--depfile", "FILE", "Where to list the headers", options->depfile);
  command.on_run(options, compile);
}

}  // namespace cudaop::core
