#pragma once

#include <Python.h>

#include <cudaop/detail/ops/call.hpp>

// Each face takes only calls that are plainly right for it. It declines the others before it has
// changed anything, and Python then makes or refuses them.

namespace cudaop::native {

using detail::Arena;
using detail::Tensor;

/// An op, and what is to get the calls that are declined.
struct Bound {
  const cudaop_table_2* table;
  const cudaop_op* op;
  PyObject* fallback;
  /// A tuple of the defaults of the last arguments. A kernel in torch's dispatcher has one for
  /// each.
  PyObject* defaults;
  /// For a function: a tuple of the arguments' names, which are interned.
  PyObject* names;
  bool takes_torch;
};

/// These return the results, or null with an exception, or Py_NotImplemented (borrowed) to decline.
PyObject* call_with_torch(const Bound& bound, PyObject* const* arguments);
PyObject* call_with_arrays(const Bound& bound, PyObject* const* arguments, PyTypeObject* type);

bool is_torch_type(PyTypeObject* type);
/// Whether a mode such as `torch.device` or a TorchFunctionMode wants to see calls.
bool has_function_mode();

// Functions of the module.
PyObject* attach_torch(PyObject* module, PyObject* arguments);
PyObject* is_ordinary(PyObject* module, PyObject* tensor);
PyObject* use_torch(PyObject* module, PyObject* flag);
PyObject* add_arrays(PyObject* module, PyObject* arguments);
/// Of (plan, grid, block, arguments, shared memory). Returns whether it has launched.
PyObject* launch_kernel(PyObject* module, PyObject* const* given, Py_ssize_t count);
PyObject* add_xla_op(PyObject* module, PyObject* arguments);
PyObject* xla_handlers(PyObject* module, PyObject* unused);

/// For the format "O&".
template <typename T>
int to_pointer(PyObject* number, const T** pointer) {
  *pointer = static_cast<const T*>(PyLong_AsVoidPtr(number));
  return PyErr_Occurred() == nullptr ? 1 : 0;
}

}  // namespace cudaop::native
