#include "nvrtc_ops.hpp"

#include "base/error.hpp"
#include "base/hash.hpp"
#include "inspect/kernel_ops.hpp"

namespace cudaop::core {

void DeviceOptions::declare(Command& command) {
  command.option("--device", "X.Y",
                 "For NVRTC, the compute capability; the default is the first GPU's", device);
  command.option("--driver-version", "X.Y", "", driver_version);
}

KernelDevice DeviceOptions::parsed() const {
  return {device.empty() ? std::nullopt : std::optional(parse_device(device)),
          parse_version(driver_version).value_or(Version{})};
}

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

}  // namespace

bool suits_nvrtc(const Recipe& recipe) {
  std::string all;
  for (const auto& source : recipe.sources) all += read_file(source.path).value_or("");
  return objection_to_nvrtc(recipe).empty() && contains(all, "CUDAOP_KERNEL_OP(") &&
         !contains(all, "CUDAOP_OP(");
}

Json build_with_nvrtc(const Recipe& recipe, const Request& request, const KernelDevice& device,
                      bool forbid_compiling, const Context& context) {
  if (const std::string objection = objection_to_nvrtc(recipe); !objection.empty())
    throw Error(Failure::input, "NVRTC cannot build " + recipe.name + ": " + objection, "use nvcc");
  Json answer = {{"schema", 1},         {"name", recipe.name},     {"compiler", "nvrtc"},
                 {"framework", "none"}, {"python_module", false},  {"with_cuda", true},
                 {"built", false},      {"modules", Json::array()}};
  Strings images;
  Strings inputs;
  Strings namespaces;
  for (const auto& source : recipe.sources) {
    if (is_header(source.path)) continue;
    Recipe own = recipe;
    own.sources = {source};
    own.definitions.emplace_back("CUDAOP_WITH_CUDA=1");
    const ProvidedKernel made = provide_kernel(own, "", request, device, forbid_compiling, context);
    Json ops = Json::array();
    for (const auto& op : read_kernel_ops(read_ptx(made.image))) {
      ops.push_back({{"text", op.text}, {"types", op.types}, {"kernels", op.kernels}});
      if (!op.kernels.empty())
        add_once(namespaces, std::string(trim(op.text.substr(0, op.text.find(':')))));
    }
    answer["modules"].push_back({{"image", made.image}, {"ops", ops}});
    answer.emplace("library", made.image);
    answer.update({{"built", answer["built"].get<bool>() || made.built},
                   {"architectures", Strings{made.architecture}},
                   {"device", made.device ? dotted(*made.device) : ""},
                   {"driver", made.driver}});
    images.push_back(hash_file(made.image).value_or(""));
    inputs.push_back(made.inputs_hash);
  }
  if (namespaces.empty()) {
    throw Error(Failure::input,
                "NVRTC cannot build " + recipe.name + ": it has no CUDAOP_KERNEL_OP",
                "write one, or launch a bare kernel with cudaop.kernel()");
  }
  answer.update({{"hash", hash_list(images)},
                 {"inputs_hash", hash_list(inputs)},
                 {"torch_namespaces",
                  {{"defined", Strings()}, {"owned", Strings()}, {"portable", namespaces}}}});
  return answer;
}

}  // namespace cudaop::core
