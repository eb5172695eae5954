#include <cudaop/detail/ops/torch_caller.hpp>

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
  /// torch's has_torch_function_unary and its module, and a tensor that does not have one itself.
  PyCFunction has_torch_function;
  PyObject* its_module;
  PyObject* plain;
  void* library;
  const char* thread_keys_symbol;
  bool (*requires_grad)(void* impl);
  void* const* (*tangent)(void* impl, uint64_t level, void* tensor);
  void* no_tangent;
  void (*bump_version)(void* tensor);
  PyObject* (*wrap)(void* tensor);
  bool is_used;
} torch;

void** tensor_in(PyObject* object) {
  return reinterpret_cast<void**>(reinterpret_cast<char*>(object) + torch.tensor_offset);
}

uint64_t keys_of(PyObject* object) {
  return *reinterpret_cast<uint64_t*>(static_cast<char*>(*tensor_in(object)) + torch.keys_offset);
}

/// How the thread's dispatch keys differ from the default. In inference mode it is by the key of
/// version counters, and any other difference is a mode, a transform or a tracer.
uint64_t thread_keys() {
  static thread_local const uint64_t* keys = nullptr;
  if (keys == nullptr)
    keys = static_cast<uint64_t*>(dlsym(torch.library, torch.thread_keys_symbol));
  return *keys;
}

bool is_ordinary_tensor(PyObject* object) {
  void** tensor = tensor_in(object);
  return (keys_of(object) & ~torch.ordinary_keys) == 0 &&
         !(torch.requires_grad(*tensor) && detail::libtorch.aoti_torch_grad_mode_is_enabled()) &&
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

bool has_function_mode() {
  PyObject* answer = torch.has_torch_function(torch.its_module, torch.plain);
  if (answer == nullptr) PyErr_Clear();
  Py_XDECREF(answer);
  return answer != Py_False;
}

PyObject* call_with_torch(const Bound& bound, PyObject* const* arguments) {
  if (!torch.is_used) return Py_NotImplemented;
  const uint64_t mode = thread_keys();
  if ((mode & ~torch.version_key) != 0) return Py_NotImplemented;
  detail::TorchCall call;
  Kept kept(call.arena);
  Changed* changed = nullptr;
  const auto read = [&](PyObject* object, const cudaop_parameter& parameter, Tensor& tensor) {
    if (!is_torch_type(Py_TYPE(object)) || !is_ordinary_tensor(object)) return false;
    auto* handle = reinterpret_cast<AtenTensorOpaque*>(tensor_in(object));
    if (!detail::read_tensor(handle, tensor)) return false;
    if ((parameter.traits & CUDAOP_IS_COPIED) != 0) detail::copy_tensor(call, handle, tensor);
    if (parameter.kind != CUDAOP_KIND_IN_OUT) return true;
    // An inference tensor has no version counter, and may be changed only in inference mode.
    if ((keys_of(object) & torch.version_key) == 0) return mode != 0;
    auto* link = static_cast<Changed*>(call.arena.take(sizeof(Changed)));
    *link = {object, changed};
    changed = link;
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
  PyObject* has_torch_function = nullptr;
  const char* symbols[4] = {};
  if (PyArg_ParseTuple(arguments, "(OO)O!O(nnKK)(sssss)", &torch.types[0], &torch.types[1],
                       &PyCFunction_Type, &has_torch_function, &torch.plain, &torch.tensor_offset,
                       &torch.keys_offset, &torch.ordinary_keys, &torch.version_key,
                       &torch.thread_keys_symbol, &symbols[0], &symbols[1], &symbols[2],
                       &symbols[3]) == 0)
    return nullptr;
  Py_INCREF(arguments);
  torch.has_torch_function = PyCFunction_GetFunction(has_torch_function);
  torch.its_module = PyCFunction_GetSelf(has_torch_function);
  detail::find_torch();
  torch.library = dlopen("libtorch_python.so", RTLD_LAZY | RTLD_NOLOAD);
  if (PyCFunction_GetFlags(has_torch_function) != METH_O ||
      detail::libtorch.state != detail::Torch::State::usable || torch.library == nullptr ||
      dlsym(torch.library, torch.thread_keys_symbol) == nullptr ||
      !look_up(torch.requires_grad, symbols[0]) || !look_up(torch.tangent, symbols[1]) ||
      !look_up(torch.bump_version, symbols[2]) || !look_up(torch.wrap, symbols[3]))
    Py_RETURN_FALSE;
  void** plain = tensor_in(torch.plain);
  torch.no_tangent = *torch.tangent(*plain, 0, static_cast<void*>(plain));
  Py_RETURN_TRUE;
}

PyObject* is_ordinary(PyObject* /*module*/, PyObject* tensor) {
  const bool is_plain_thread = thread_keys() == 0 && !has_function_mode();
  return PyBool_FromLong(is_plain_thread && is_ordinary_tensor(tensor) ? 1 : 0);
}

PyObject* use_torch(PyObject* /*module*/, PyObject* flag) {
  torch.is_used = flag == Py_True;
  Py_RETURN_NONE;
}

}  // namespace cudaop::native
