#include "select/cudart.hpp"

#include "select/toolkit_fit.hpp"

namespace cudaop::core {

CudartChoice select_cudart(const Request& request, const Toolkit& toolkit, const Machine& machine) {
  CudartChoice choice;
  const auto in_use = cudart_in_use(machine);
  const bool same_major = in_use && in_use->version.major == toolkit.version.major;
  const bool framework_has_cuda = machine.framework && machine.framework->cuda.known();
  const bool has_static = toolkit.libraries.contains("cudart_static");
  const auto own = toolkit.libraries.find("cudart");
  const bool wants_shared =
      request.cudart == Cudart::shared_library ||
      (request.cudart == Cudart::automatic &&
       ((framework_has_cuda && !framework_mismatch(toolkit, machine)) || !has_static));

  if (!wants_shared && has_static) {
    choice.reason = request.cudart == Cudart::automatic
                        ? "so that the op needs no libcudart to load"
                        : "as ordered";
  } else if (wants_shared && same_major) {
    choice.shared = in_use;
    const bool frameworks = machine.framework && machine.framework->cudart &&
                            machine.framework->cudart->path == in_use->path;
    choice.reason = frameworks ? to_string(machine.framework->kind) + "'s own"
                               : "already loaded by the process";
  } else if (wants_shared && own != toolkit.libraries.end()) {
    choice.shared = {own->second, name_of(own->second), toolkit.version};
    choice.reason = request.cudart == Cudart::automatic && !has_static
                        ? "the toolkit has no static one"
                        : "the toolkit's";
    if (in_use) {
      choice.warnings.push_back("the op will load " + own->second.string() + " beside " +
                                in_use->path.string());
    }
  } else {
    choice.problem = {
        std::string("lacks ") + (wants_shared ? "libcudart.so" : "libcudart_static.a") +
            " (the component cuda_cudart)",
        request.cudart == Cudart::automatic ? "install that component"
                                            : "install it, or leave the cudart setting at auto"};
  }
  return choice;
}

}  // namespace cudaop::core
