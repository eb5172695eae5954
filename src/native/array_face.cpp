#include "arguments.hpp"

// Arrays that export themselves through DLPack: NumPy's and CuPy's. See array_face.py.

namespace cudaop::native {
namespace {

struct ArrayKind {
  PyObject* type;
  PyObject* exporter;
  PyObject* allocate;
  PyObject* stream;
  const ArrayKind* next;
};

const ArrayKind* array_kinds = nullptr;

constexpr int32_t cuda_managed = 13;

struct ArrayCall {
  struct Made {
    PyObject* array;
    int slot;
    Made* next;
  };

  const ArrayKind* kind;
  PyThreadState* thread;
  Made* made = nullptr;
  Arena arena;
  Kept kept{arena};
};

/// The capsule is left unconsumed, so it frees the tensor itself.
bool read_array(ArrayCall& call, PyObject* array, const cudaop_parameter& parameter,
                Tensor& tensor) {
  if (reinterpret_cast<PyObject*>(Py_TYPE(array)) != call.kind->type) return false;
  PyObject* capsule =
      call.kept.add(PyObject_CallFunctionObjArgs(call.kind->exporter, array, nullptr));
  // A DLManagedTensor starts with the tensor.
  const void* exported = capsule != nullptr ? PyCapsule_GetPointer(capsule, "dltensor") : nullptr;
  if (exported == nullptr) return false;
  tensor = *static_cast<const Tensor*>(exported);
  if (tensor.device.device_type == cuda_managed) tensor.device.device_type = CUDAOP_DL_CUDA;
  const uintptr_t start = reinterpret_cast<uintptr_t>(tensor.data) + tensor.byte_offset;
  return tensor.device.device_type <= CUDAOP_DL_CUDA &&
         (start & (tensor.dtype.bits / 8U - 1)) == 0 &&
         ((parameter.traits & CUDAOP_IS_COPIED) == 0 || detail::is_contiguous(tensor));
}

/// Takes the interpreter's lock for a callback. Returns 0 unless that raises.
template <typename Function>
int in_python(void* user, Function function) {
  auto& call = *static_cast<ArrayCall*>(user);
  PyEval_RestoreThread(call.thread);
  function(call);
  const int status = PyErr_Occurred() != nullptr ? 1 : 0;
  call.thread = PyEval_SaveThread();
  return status;
}

int enter_arrays(void* user, int32_t gpu, int /*is_current*/, void** stream) {
  return in_python(user, [&](ArrayCall& call) {
    if (PyObject* number = call.kept.add(PyObject_CallFunction(call.kind->stream, "i", gpu)))
      *stream = PyLong_AsVoidPtr(number);
  });
}

int allocate_array(void* user, int32_t slot, Tensor* tensor) {
  return in_python(user, [&](ArrayCall& call) {
    PyObject* shape = call.kept.add(PyTuple_New(tensor->ndim));
    if (shape == nullptr) return;
    for (int axis = 0; axis < tensor->ndim; ++axis)
      PyTuple_SetItem(shape, axis, PyLong_FromLongLong(tensor->shape[axis]));
    const char* element = detail::elements[detail::element_index(tensor->dtype)].name;
    PyObject* pair =
        call.kept.add(PyObject_CallFunction(call.kind->allocate, "sO", element, shape));
    if (pair == nullptr) return;
    tensor->data = PyLong_AsVoidPtr(PyTuple_GetItem(pair, 1));
    auto* made = static_cast<ArrayCall::Made*>(call.arena.take(sizeof(ArrayCall::Made)));
    *made = {PyTuple_GetItem(pair, 0), slot, call.made};
    call.made = made;
  });
}

}  // namespace

PyObject* call_with_arrays(const Bound& bound, PyObject* const* arguments, PyTypeObject* type) {
  ArrayCall call;
  call.kind = array_kinds;
  while (call.kind != nullptr && call.kind->type != reinterpret_cast<PyObject*>(type))
    call.kind = call.kind->next;
  cudaop_argument values[detail::most_values];
  const auto read = [&](PyObject* array, const cudaop_parameter& parameter, Tensor& tensor) {
    return read_array(call, array, parameter, tensor);
  };
  if (call.kind == nullptr ||
      !read_arguments(*bound.op, arguments, values, call.arena, call.kept, read))
    return decline();
  const cudaop_caller caller{&call, {}, nullptr, enter_arrays, allocate_array, 0, nullptr};
  call.thread = PyEval_SaveThread();
  const char* error = bound.table->call(bound.op, values, bound.op->argument_count, &caller);
  PyEval_RestoreThread(call.thread);
  if (error != nullptr) return raise(error);
  return results_of(*bound.op, call.made, [](const ArrayCall::Made& made) {
    Py_INCREF(made.array);
    return made.array;
  });
}

PyObject* add_arrays(PyObject* /*module*/, PyObject* arguments) {
  ArrayKind kind{};
  if (PyArg_ParseTuple(arguments, "OOOO", &kind.type, &kind.exporter, &kind.allocate,
                       &kind.stream) == 0)
    return nullptr;
  Py_INCREF(arguments);
  kind.next = array_kinds;
  array_kinds = new ArrayKind(kind);
  Py_RETURN_NONE;
}

}  // namespace cudaop::native
