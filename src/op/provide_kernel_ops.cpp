#include "base/error.hpp"
#include "op/provide.hpp"

namespace cudaop::core {
namespace {

/// Empty if there is none.
std::string objection_to_nvrtc(const Recipe& recipe) {
  for (const auto& source : recipe.sources) {
    if (language_of(source.path) != Language::cuda && !is_header(source.path))
      return name_of(source.path) + " is no CUDA source";
    if (!source.options.empty() || !source.architectures.empty())
      return name_of(source.path) + " has settings of its own";
  }
  if (recipe.framework != FrameworkKind::none || recipe.python_module || recipe.executable)
    return "it is not a library of portable ops";
  if (recipe.separable || !recipe.link_libraries.empty() || !recipe.link_options.empty())
    return "it needs a link";
  return {};
}

KernelModule provide_module(const Recipe& recipe, const Request& request, KernelDevice device,
                            const Engine& engine) {
  ProvidedKernel kernel = provide_kernel(recipe, /*expression=*/"", request, device, engine);
  std::string ptx = read_ptx(kernel.image);
  // Kernels that are compiled apart would each have variables of their own, or might see an edit
  // that nobody could notice.
  if (kernel.is_on_demand && (uses_variables(ptx) || kernel.has_hidden_inputs)) {
    device.instance.reset();
    kernel = provide_kernel(recipe, /*expression=*/"", request, device, engine);
    kernel.is_on_demand = !kernel.has_hidden_inputs;
    ptx = read_ptx(kernel.image);
  }
  return {recipe.sources.at(0).path, kernel, read_kernel_ops(ptx)};
}

}  // namespace

bool suits_nvrtc(const Recipe& recipe) {
  std::string all;
  for (const auto& source : recipe.sources) all += read_file(source.path).value_or("");
  return objection_to_nvrtc(recipe).empty() && contains(all, "CUDAOP_KERNEL_OP(") &&
         !contains(all, "CUDAOP_OP(");
}

KernelOps provide_kernel_ops(const Recipe& recipe, const Request& request,
                             const KernelDevice& device, const Engine& engine) {
  if (const std::string objection = objection_to_nvrtc(recipe); !objection.empty())
    throw Error(Failure::input, "NVRTC cannot build " + recipe.name + ": " + objection, "use nvcc");

  KernelOps provided;
  for (const auto& source : recipe.sources) {
    if (is_header(source.path)) continue;
    Recipe own = recipe;
    own.sources = {source};
    own.definitions.emplace_back("CUDAOP_WITH_CUDA=1");
    provided.modules.push_back(provide_module(own, request, device, engine));
    for (const auto& op : provided.modules.back().ops) {
      if (!op.kernels.empty())
        add_once(provided.namespaces, std::string(trim(op.text.substr(0, op.text.find(':')))));
    }
  }
  if (!provided.namespaces.empty()) return provided;
  throw Error(Failure::input, "NVRTC cannot build " + recipe.name + ": it has no CUDAOP_KERNEL_OP",
              "write one, or launch a bare kernel with cudaop.kernel()");
}

}  // namespace cudaop::core
