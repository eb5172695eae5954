#include "pipeline/build_op.hpp"

#include <numeric>

#include "base/error.hpp"
#include "base/parallel.hpp"
#include "command/render.hpp"
#include "package/own_files.hpp"
#include "pipeline/plan_op.hpp"
#include "run/claim.hpp"
#include "run/execute.hpp"
#include "run/progress.hpp"

namespace cudaop::core {
namespace {

std::vector<std::size_t> longest_first(const std::vector<Compile>& compiles,
                                       const Builder& builder) {
  std::vector<std::size_t> order(compiles.size());
  std::iota(order.begin(), order.end(), 0);
  if (order.size() <= job_limit(builder.context())) return order;
  std::vector<std::int64_t> times;
  times.reserve(compiles.size());
  for (const auto& compile : compiles) times.push_back(builder.expected_milliseconds(compile));
  // In whole seconds, so that small files keep their order.
  std::stable_sort(order.begin(), order.end(),
                   [&](auto a, auto b) { return times[a] / 1000 > times[b] / 1000; });
  return order;
}

BuiltOp compile_and_link(const std::vector<Compile>& compiles, const Recipe& recipe,
                         const Toolchain& toolchain, const Builder& builder,
                         bool list_dependencies) {
  const Context& context = builder.context();
  Progress progress(recipe.name, compiles.size() + (is_separable(recipe, toolchain) ? 2 : 1),
                    context);
  BuiltOp op;
  bool reusable = true;
  std::mutex mutex;
  const auto obtain = [&](const auto& command, const Paths& movable_dirs,
                          const std::string& label) {
    Builder::Result result = builder.obtain(command, [&] { progress.started(label); });
    progress.finished(label);
    const std::lock_guard<std::mutex> lock(mutex);
    op.built = op.built || result.built;
    reusable = reusable && result.reusable;
    if (list_dependencies)
      append(op.dependencies, recorded_files(result.entry.inputs, movable_dirs));
    return result;
  };

  Paths objects(compiles.size());
  const auto order = longest_first(compiles, builder);
  parallel_for(order.size(), job_limit(context), [&](std::size_t turn) {
    const Compile& compile = compiles[order[turn]];
    const Entry entry = obtain(compile, compile.movable_dirs, name_of(compile.source)).entry;
    objects[order[turn]] = entry.output;
    if (!list_dependencies || compile.source == portable_core()) return;
    const std::lock_guard<std::mutex> lock(mutex);
    op.read.merge(own_inputs(entry.inputs, compile, toolchain));
  });
  if (const auto link = plan_op_device_link(recipe, toolchain, compiles, objects))
    objects.push_back(obtain(*link, {}, "linking device code").entry.output);
  Link link = plan_op_link(recipe, toolchain, objects);
  // The assembler then runs in the link, and reads there what the cache could not follow.
  if (!reusable && has_option(all_options(link), Tool::host, "-flto"))
    link.identity.push_back(random_name());
  op.library = obtain(link, {}, "linking");
  sort_unique(op.dependencies);
  return op;
}

}  // namespace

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
  const std::vector<Compile> compiles = plan_sources(recipe, toolchain, builder.context());
  try {
    return compile_and_link(compiles, recipe, toolchain, builder, list_dependencies);
  } catch (const Error&) {
    if (!builder.has_lost_a_result()) throw;
  }
  return compile_and_link(compiles, recipe, toolchain, builder, list_dependencies);
}

}  // namespace cudaop::core
