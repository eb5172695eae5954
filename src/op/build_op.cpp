#include "op/build_op.hpp"

#include <future>
#include <numeric>

#include "base/error.hpp"
#include "base/parallel.hpp"
#include "command/render.hpp"
#include "discover/command_tools.hpp"
#include "op/plan_op.hpp"
#include "op/watched_folders.hpp"
#include "package/own_files.hpp"
#include "run/claim.hpp"
#include "run/progress.hpp"

namespace cudaop::core {
namespace {

std::vector<std::size_t> longest_first(const std::vector<Compile>& compiles, const Engine& engine) {
  std::vector<std::size_t> order(compiles.size());
  std::iota(order.begin(), order.end(), 0);
  if (order.size() <= job_limit(engine.context())) return order;
  std::vector<std::int64_t> times;
  times.reserve(compiles.size());
  for (const auto& compile : compiles) times.push_back(engine.expected_milliseconds(compile));
  // In whole seconds, so that small files keep their order.
  std::ranges::stable_sort(order,
                           [&](auto a, auto b) { return times[a] / 1000 > times[b] / 1000; });
  return order;
}

BuiltOp compile_and_link(const std::vector<Compile>& compiles, const Recipe& recipe,
                         const Toolchain& toolchain, const Engine& engine,
                         Dependencies dependencies) {
  const Context& context = engine.context();
  Progress progress(recipe.name, compiles.size() + (is_separable(recipe, toolchain) ? 2 : 1),
                    context);
  BuiltOp op;
  bool reusable = true;
  std::mutex mutex;
  // Getting to know a linker takes time. The answer is remembered, so it can be had while the
  // compiles run. What fails there fails again before the link.
  std::future<void> linker_is_known;
  const auto meet_linker = [&] {
    const std::lock_guard<std::mutex> lock(mutex);
    if (linker_is_known.valid()) return;
    linker_is_known = std::async([&] {
      Link link = plan_op_link(recipe, toolchain, {});
      identify_surroundings(link, Search(context));
    });
  };
  const auto run = [&](const Step& step, const std::string& label) {
    Done done = engine.run(step, [&] {
      progress.started(label);
      if (std::holds_alternative<Compile>(step)) meet_linker();
    });
    progress.finished(label);
    const std::lock_guard<std::mutex> lock(mutex);
    op.built = op.built || done.built();
    reusable = reusable && !done.verdict.is_uncached();
    if (done.verdict.is_uncached() && done.verdict.reason != Reason::reads_clock &&
        done.verdict.reason != Reason::trouble)
      op.hidden_input = done.verdict;
    if (dependencies == Dependencies::list)
      append(op.dependencies, recorded_files(done.entry.inputs, done.roots));
    return done;
  };

  Paths objects(compiles.size());
  const auto order = longest_first(compiles, engine);
  parallel_for(order.size(), job_limit(context), [&](std::size_t turn) {
    const Compile& compile = compiles[order[turn]];
    const Done done = run(compile, name_of(compile.source));
    objects[order[turn]] = done.entry.output;
    if (dependencies == Dependencies::ignore || compile.source == portable_core()) return;
    const std::lock_guard<std::mutex> lock(mutex);
    op.read.merge(own_inputs(done.entry.inputs, compile, toolchain));
    append(op.watched, folders_to_watch(compile, recorded_folders(done.entry.inputs, done.roots)));
  });
  if (const auto link = plan_op_device_link(recipe, toolchain, compiles, objects))
    objects.push_back(run(*link, "linking device code").entry.output);
  Link link = plan_op_link(recipe, toolchain, objects);
  // The assembler then runs in the link, and reads there what the cache could not follow.
  if (!reusable && has_option(all_options(link), Tool::host, "-flto"))
    link.identity.push_back(random_name());
  if (linker_is_known.valid()) linker_is_known.wait();
  identify_surroundings(link, Search(context));
  op.library = run(link, "linking");
  if (dependencies == Dependencies::list)
    op.linked = own_link_inputs(op.library.entry.inputs, toolchain);
  sort_unique(op.dependencies);
  sort_unique(op.watched);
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

BuiltOp build_op(const Recipe& recipe, const Toolchain& toolchain, const Engine& engine,
                 Dependencies dependencies) {
  const std::vector<Compile> compiles = plan_sources(recipe, toolchain, engine.context());
  try {
    return compile_and_link(compiles, recipe, toolchain, engine, dependencies);
  } catch (const Error&) {
    if (!engine.has_lost_a_result()) throw;
  }
  return compile_and_link(compiles, recipe, toolchain, engine, dependencies);
}

}  // namespace cudaop::core
