#include "pipeline/build_op.hpp"

#include "base/parallel.hpp"
#include "command/render.hpp"
#include "pipeline/plan_op.hpp"
#include "run/execute.hpp"
#include "run/jobs.hpp"
#include "run/progress.hpp"

namespace cudaop::core {

std::vector<Strings> planned_commands(const Recipe& recipe, const Toolchain& toolchain,
                                      const Strings& launcher, const Context& context) {
  const std::vector<Compile> compiles = plan_sources(recipe, toolchain, context);
  std::vector<Strings> commands;
  Paths objects;
  for (const auto& compile : compiles) {
    Invocation invocation = invocation_of(compile, chosen_launcher(launcher, context));
    Path& output = invocation.compile.output;
    if (output.empty())
      output = std::to_string(objects.size()) + "-" + compile.source.stem().string() + ".o";
    invocation.compile.depfile = {output.string() + ".d"};
    objects.push_back(output);
    commands.push_back(render(invocation));
  }
  if (const auto link = plan_op_device_link(recipe, toolchain, compiles, objects)) {
    objects.push_back(link->output);
    commands.push_back(render(*link));
  }
  commands.push_back(render(plan_op_link(recipe, toolchain, objects)));
  return commands;
}

BuiltOp build_op(const Recipe& recipe, const Toolchain& toolchain, const Builder& builder,
                 bool list_dependencies) {
  const Context& context = builder.context();
  const std::vector<Compile> compiles = plan_sources(recipe, toolchain, context);
  Progress progress(recipe.name, compiles.size() + (is_separable(recipe, toolchain) ? 2 : 1),
                    context.log);
  BuiltOp op;
  std::mutex mutex;
  const auto obtain = [&](const auto& command, const Paths& movable_dirs,
                          const std::string& label) {
    Builder::Result result = builder.obtain(command, [&] { progress.started(label); });
    progress.finished(label);
    const std::lock_guard<std::mutex> lock(mutex);
    op.built = op.built || result.built;
    if (list_dependencies)
      append(op.dependencies, recorded_files(result.entry.inputs, movable_dirs));
    return result;
  };

  Paths objects(compiles.size());
  parallel_for(
      compiles.size(), compiles.size() > 1 ? job_limit(bytes_to_compile(compiles[0]), context) : 1,
      [&](std::size_t i) {
        objects[i] =
            obtain(compiles[i], compiles[i].movable_dirs, name_of(compiles[i].source)).entry.output;
      });
  if (const auto link = plan_op_device_link(recipe, toolchain, compiles, objects))
    objects.push_back(obtain(*link, {}, "linking device code").entry.output);
  op.library = obtain(plan_op_link(recipe, toolchain, objects), {}, "linking");
  sort_unique(op.dependencies);
  return op;
}

}  // namespace cudaop::core
