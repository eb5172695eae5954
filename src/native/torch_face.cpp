#include <cudaop/detail/op_torch_caller.hpp>

#include "arguments.hpp"

// The shortcut past torch's dispatcher; torch_shortcut.py tries what this assumes. An at::Tensor is
// one pointer to a TensorImpl, and a handle of the C interface points to an at::Tensor.

namespace cudaop::native {
namespace {

struct Internals {
  PyObject* types[2];
  /// Where a Python tensor has its at::Tensor, and a TensorImpl its dispatch keys.
  Py_ssize_t tensor_offset;
  Py_ssize_t keys_offset;
  unsigned long long ordinary_keys;
  unsigned long long version_key;
  void* library;
  bool (*is_grad_enabled)();
  bool (*requires_grad)(void* impl);
  void* const* (*tangent)(void* impl, uint64_t level, void* tensor);
  void* no_tangent;
  void (*bump_version)(void* tensor);
  PyObject* (*wrap)(void* tensor);
  bool is_used;
} torch;

constexpr const char* thread_keys_symbol = "_ZN3c104impl26raw_local_dispatch_key_setE";

void** tensor_in(PyObject* object) {
  return reinterpret_cast<void**>(reinterpret_cast<char*>(object) + torch.tensor_offset);
}

uint64_t keys_of(PyObject* object) {
  return *reinterpret_cast<uint64_t*>(static_cast<char*>(*tensor_in(object)) + torch.keys_offset);
}

/// No mode, transform or tracer is on. The word holds how the thread's keys differ from the
/// default.
bool is_ordinary_thread() {
  static thread_local const uint64_t* keys = nullptr;
  if (keys == nullptr) keys = static_cast<uint64_t*>(dlsym(torch.library, thread_keys_symbol));
  return (*keys & ~torch.version_key) == 0;
}

bool is_ordinary_tensor(PyObject* object) {
  void** tensor = tensor_in(object);
  return (keys_of(object) & ~torch.ordinary_keys) == 0 &&
         !(torch.requires_grad(*tensor) && torch.is_grad_enabled()) &&
         *torch.tangent(*tensor, 0, static_cast<void*>(tensor)) == torch.no_tangent;
}

template <typename Function>
bool look_up(Function*& function, const char* name) {
  function = reinterpret_cast<Function*>(dlsym(torch.library, name));
  return function != nullptr;
}

struct Changed {
  PyObject* tensor;
  Changed* next;
};

}  // namespace

bool is_torch_type(PyTypeObject* type) {
  auto* object = reinterpret_cast<PyObject*>(type);
  return torch.is_used && (object == torch.types[0] || object == torch.types[1]);
}

PyObject* call_with_torch(const Bound& bound, PyObject* const* arguments) {
  if (!torch.is_used || !is_ordinary_thread()) return Py_NotImplemented;
  detail::TorchCall call;
  Kept kept(call.arena);
  Changed* changed = nullptr;
  const auto read = [&](PyObject* object, const cudaop_parameter& parameter, Tensor& tensor) {
    if (!is_torch_type(Py_TYPE(object)) || !is_ordinary_tensor(object)) return false;
    auto* handle = reinterpret_cast<AtenTensorOpaque*>(tensor_in(object));
    if (!detail::read_tensor(handle, tensor)) return false;
    if ((parameter.traits & CUDAOP_IS_COPIED) != 0) detail::copy_tensor(call, handle, tensor);
    if (parameter.kind == CUDAOP_KIND_IN_OUT && (keys_of(object) & torch.version_key) != 0) {
      auto* link = static_cast<Changed*>(call.arena.take(sizeof(Changed)));
      *link = {object, changed};
      changed = link;
    }
    return true;
  };
  if (!read_arguments(*bound.op, arguments, call.values, call.arena, kept, read)) return decline();
  PyThreadState* thread = PyEval_SaveThread();
  const char* error =
      bound.table->call(bound.op, call.values, bound.op->argument_count, &call.caller);
  PyEval_RestoreThread(thread);
  if (error != nullptr) return raise(error);
  for (; changed != nullptr; changed = changed->next)
    torch.bump_version(static_cast<void*>(tensor_in(changed->tensor)));
  return results_of(*bound.op, call.held,
                    [](const detail::TorchCall::Held& held) { return torch.wrap(held.handle); });
}

PyObject* attach_torch(PyObject* /*module*/, PyObject* arguments) {
  PyObject* plain = nullptr;
  if (PyArg_ParseTuple(arguments, "OOOnnKK", &torch.types[0], &torch.types[1], &plain,
                       &torch.tensor_offset, &torch.keys_offset, &torch.ordinary_keys,
                       &torch.version_key) == 0)
    return nullptr;
  detail::find_torch();
  torch.library = dlopen("libtorch_python.so", RTLD_LAZY | RTLD_NOLOAD);
  if (detail::libtorch.state != detail::Torch::State::usable || torch.library == nullptr ||
      dlsym(torch.library, thread_keys_symbol) == nullptr ||
      !look_up(torch.is_grad_enabled, "aoti_torch_grad_mode_is_enabled") ||
      !look_up(torch.requires_grad, "_ZNK3c1010TensorImpl13requires_gradEv") ||
      !look_up(torch.tangent, "_ZNK3c1010TensorImpl8_fw_gradEmRKN2at10TensorBaseE") ||
      !look_up(torch.bump_version, "_ZN5torch8autograd4impl12bump_versionERKN2at6TensorE") ||
      !look_up(torch.wrap, "_Z16THPVariable_WrapRKN2at10TensorBaseE"))
    Py_RETURN_FALSE;
  torch.no_tangent = *torch.tangent(*tensor_in(plain), 0, static_cast<void*>(tensor_in(plain)));
  Py_RETURN_TRUE;
}

PyObject* is_ordinary(PyObject* /*module*/, PyObject* tensor) {
  return PyBool_FromLong(is_ordinary_thread() && is_ordinary_tensor(tensor) ? 1 : 0);
}

PyObject* use_torch(PyObject* /*module*/, PyObject* flag) {
  torch.is_used = flag == Py_True;
  Py_RETURN_NONE;
}

}  // namespace cudaop::native
